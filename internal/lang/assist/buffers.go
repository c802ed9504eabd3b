package assist

import "path/filepath"

// Buffer is a file as an editor has it.
type Buffer struct{ Path, Text string }

// Buffers holds the open files by their real paths.
type Buffers map[string]Buffer

// Set adds a file, or replaces it.
func (b Buffers) Set(path, text string) { b[RealPath(path)] = Buffer{path, text} }

// Get finds a file by any of its paths.
func (b Buffers) Get(path string) (text string, open bool) {
	buffer, open := b[RealPath(path)]
	return buffer.Text, open
}

// RealPath follows symbolic links. The file itself need not exist yet.
func RealPath(path string) string {
	if actual, err := filepath.EvalSymlinks(path); err == nil {
		return actual
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}
