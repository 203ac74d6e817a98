"""From a file on disk to its lines: archives, compression, encodings and line ends."""
