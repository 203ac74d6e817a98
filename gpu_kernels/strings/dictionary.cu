// Numbers byte strings by their first occurrence, in a hash table that outlives each piece of them.
// Needs:   a table of a power of two of cells, with room for every string of the piece.
// Mapping: a thread per string, in row order: its turn is row * columns + column. A cell holds 32
//          bits of hash above a reference plus one, and 0 is empty. A reference below `known` is a
//          number. While a piece is added, `known + turn` refers to a string of that piece.
// Twin:    cpu.py, which gives exactly the same numbers.
#include "warp.cuh"

using u8 = unsigned char;

constexpr int BYTE_BITS = 36;  // one running sum counts new strings, and below that their bytes

struct Text {
  const u8* bytes;
  i64 size;

  __device__ u32 hash(u64 mixed) const {
    for (i64 i = 0; i < size; ++i) {
      mixed = (mixed ^ bytes[i]) * 0x9E3779B97F4A7C15ull;
      mixed ^= mixed >> 29;
    }
    return mixed * 0xBF58476D1CE4E5B9ull >> 32;
  }

  __device__ bool operator==(Text other) const {
    if (size != other.size) return false;
    u32 differences = 0;  // with no early exit the loads overlap, and equal hashes rarely mislead
    for (i64 i = 0; i < size; ++i) differences |= bytes[i] ^ other.bytes[i];
    return !differences;
  }
};

__device__ inline Text text_at(const u8* data, const i64* offsets, i64 i) {
  return {data + offsets[i], offsets[i + 1] - offsets[i]};
}

// Where the string of a turn lies in its piece, whose columns follow one another.
__device__ inline u32 place_of(u32 turn, u32 count, u32 columns) {
  return turn % columns * (count / columns) + turn / columns;
}

// Finds or takes a cell for each string. Equal new strings leave the earliest turn in theirs.
extern "C" __global__ void claim_cells(const u8* data, const i64* offsets, u32 count, u32 columns,
                                       const u8* known_data, const i64* known_offsets, u32 known,
                                       u64* cells, u32 mask, u64 seed, u32* slots) {
  const u32 turn = thread_index();
  if (turn >= count) return;
  const Text text = text_at(data, offsets, place_of(turn, count, columns));
  const u32 hash = text.hash(seed);
  const u64 mine = (u64)hash << 32 | (known + turn + 1);
  u32 slot = hash & mask;
  for (;; slot = (slot + 1) & mask) {
    u64 cell = cells[slot];  // if this is stale, it is empty or refers to an equal string
    if (!cell && !(cell = atomicCAS(cells + slot, 0ull, mine))) break;
    if (cell >> 32 != hash) continue;
    const u32 other = (u32)cell - 1;
    if (text == (other < known ? text_at(known_data, known_offsets, other)
                               : text_at(data, offsets, place_of(other - known, count, columns)))) {
      if (mine < cell) atomicMin(cells + slot, mine);
      break;
    }
  }
  slots[turn] = slot;
}

// Writes what each string adds to the dictionary one place up in `sums`.
extern "C" __global__ void mark_firsts(const i64* offsets, u32 count, u32 columns, u32 known,
                                       const u64* cells, const u32* slots, i64* sums) {
  const u32 turn = thread_index();
  if (turn >= count || (u32)cells[slots[turn]] != known + turn + 1) return;
  const u32 place = place_of(turn, count, columns);
  sums[turn + 1] = (1ll << BYTE_BITS) + offsets[place + 1] - offsets[place];
}

// After the running sum: writes every string's number, and appends the new ones.
extern "C" __global__ void write_numbers(const u8* data, const i64* offsets, u32 count, u32 columns,
                                         u8* known_data, i64* known_offsets, u32 known,
                                         const u64* cells, const u32* slots, const i64* sums,
                                         int* numbers) {
  const u32 turn = thread_index();
  if (turn >= count) return;
  const u32 place = place_of(turn, count, columns), first = (u32)cells[slots[turn]] - 1;
  const u32 number = first < known ? first : known + (sums[first - known] >> BYTE_BITS);
  numbers[place] = number;
  if (first != known + turn) return;
  const Text text = text_at(data, offsets, place);
  const i64 start = known_offsets[known] + (sums[turn] & ((1ll << BYTE_BITS) - 1));
  for (i64 i = 0; i < text.size; ++i) known_data[start + i] = text.bytes[i];
  known_offsets[number + 1] = start + text.size;
}

// Replaces the turns in the table by numbers.
extern "C" __global__ void settle_cells(u32 count, u32 known, u64* cells, const u32* slots,
                                        const i64* sums) {
  const u32 turn = thread_index();
  if (turn >= count || sums[turn + 1] == sums[turn]) return;
  u64& cell = cells[slots[turn]];
  cell = cell >> 32 << 32 | (known + (sums[turn] >> BYTE_BITS) + 1);
}

// Writes each string's number, or -1.
extern "C" __global__ void find_numbers(const u8* data, const i64* offsets, u32 count,
                                        const u8* known_data, const i64* known_offsets,
                                        const u64* cells, u32 mask, u64 seed, int* numbers) {
  const u32 place = thread_index();
  if (place >= count) return;
  const Text text = text_at(data, offsets, place);
  const u32 hash = text.hash(seed);
  for (u32 slot = hash & mask;; slot = (slot + 1) & mask) {
    const u64 cell = cells[slot];
    const int number = (u32)cell - 1;
    if (!cell || (cell >> 32 == hash && text == text_at(known_data, known_offsets, number))) {
      numbers[place] = number;
      return;
    }
  }
}

// Moves the cells to a larger table, which is empty. A thread per old cell.
extern "C" __global__ void move_cells(const u64* old, i64 count, u64* cells, u32 mask) {
  const u64 cell = thread_index() < count ? old[thread_index()] : 0;
  if (!cell) return;
  u32 slot = cell >> 32 & mask;
  while (atomicCAS(cells + slot, 0ull, cell)) slot = (slot + 1) & mask;
}

// Looks numbers up in a plain array, a thread each. A negative one gives -1.
extern "C" __global__ void renumber(const int* numbers, i64 count, const int* table, int* out) {
  const i64 i = thread_index();
  if (i < count) out[i] = numbers[i] < 0 ? -1 : table[numbers[i]];
}
