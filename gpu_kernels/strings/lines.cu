// Cuts two columns out of plain lines, or says that some line is not plain.
// Needs:   text that ends with a line feed.
// Mapping: a thread per SPAN bytes finds the lines; then a thread per line, or per cell to copy.
// Twin:    the general reader, which takes whatever is not plain.
#include "warp.cuh"

using u8 = unsigned char;

constexpr int SPAN = 64, LONGEST_LINE = 4096;
constexpr u8 INSIDE = 1, STARTS_ID = 2, STARTS_LINE = 4, NEEDED = 8;  // as in lines.py

// Runs twice: without `starts` it writes each span's number of line feeds one place up in `before`,
// and after a running sum it writes where the line after each of them starts.
extern "C" __global__ void find_lines(const u8* text, int size, int* before, int* starts) {
  const i64 span = thread_index();
  if (span * SPAN >= size) return;
  const int first = span * SPAN, last = min(first + SPAN, size);
  int found = starts ? before[span] : 0;
  for (int i = first; i < last; ++i) {
    if (text[i] != '\n') continue;
    ++found;
    if (starts) starts[found] = i + 1;
  }
  if (!starts) before[span + 1] = found;
}

// Writes where each line's two cells lie, the sources first, and their lengths one place up.
extern "C" __global__ void split_lines(const u8* text, const int* starts, int lines,
                                       const u8* kinds, int separator, int width, int source,
                                       int target, int* places, i64* lengths, int* odd) {
  const i64 line = thread_index();
  if (line >= lines) return;
  int at = starts[line], end = starts[line + 1] - 1;
  end -= end > at && text[end - 1] == '\r';
  bool plain = end - at <= LONGEST_LINE;
  for (int column = 0; plain && column < width; ++column, ++at) {
    const int start = at;
    u8 seen = 0;
    while (at < end && kinds[text[at]] & INSIDE) seen |= kinds[text[at++]];
    plain = at > start && (column == width - 1 ? at == end : at < end && text[at] == separator);
    const bool wanted = column == source || column == target;
    if (!plain || (column && !wanted)) continue;
    plain = seen & NEEDED && kinds[text[start]] & (column ? STARTS_ID : STARTS_LINE);
    const i64 cell = column == source ? line : lines + line;
    if (wanted) places[cell] = start, lengths[cell + 1] = at - start;
  }
  if (!plain) *odd = 1;
}

// Puts the cells end to end, after a running sum over their lengths.
extern "C" __global__ void copy_cells(const u8* text, const int* places, const i64* offsets,
                                      int cells, u8* data) {
  const i64 cell = thread_index();
  if (cell >= cells) return;
  const u8* from = text + places[cell];
  for (i64 to = offsets[cell]; to < offsets[cell + 1]; ++to) data[to] = *from++;
}
