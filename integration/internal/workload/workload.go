// Package workload is the work that benchmarks give both tend and the floor:
// files of 100 bytes, mode 0644, 100 to a folder.
package workload

import (
	"fmt"
	"strings"
)

// The shape of the work.
const (
	PerFolder = 100
	Mode      = 0o644
)

var padding = strings.Repeat("x", 90)

// Files is Count files beneath Root.
type Files struct {
	Root  string
	Count int
}

// Path gives the path of a file.
func (f Files) Path(i int) string { return fmt.Sprintf("%s/d%d/f%d", f.Root, i/PerFolder, i) }

// Content gives what a file holds.
func (f Files) Content(i int) string { return fmt.Sprintf("%s%d\n", padding, 100_000_000+i) }

// OneByOne gives a program that declares each folder and file on its own.
func (f Files) OneByOne() string {
	var program strings.Builder
	for i := range f.Count {
		if i%PerFolder == 0 {
			fmt.Fprintf(&program, "dir \"%s/d%d\" {}\n\n", f.Root, i/PerFolder)
		}
		fmt.Fprintf(&program, "file %q {\n  content = %q\n  mode    = \"0644\"\n}\n\n", f.Path(i), f.Content(i))
	}
	return program.String()
}

// Components gives a program that declares the same through loops and components. Count must fit in a folder, or fill its folders.
func (f Files) Components() string { return f.looped("", "") }

// Chain has each file wait for the one before it.
func (f Files) Chain() string {
	return f.looped(fmt.Sprintf(`, after = if i == 0 { [] } else { [@file["%s/d${(i - 1) / %d}/f${i - 1}"]] }`, f.Root, PerFolder), "")
}

// Fan has all files wait for the first, and the last wait for all.
func (f Files) Fan() string {
	return f.looped(fmt.Sprintf(`, after = if i == 0 { [] } else { [@file[%q]] }, before = if i == %d { [] } else { [@file[%q]] }`, f.Path(0), f.Count-1, f.Path(f.Count-1)), "")
}

// Staged has each component wait for the one before it.
func (f Files) Staged() string {
	return f.looped("", fmt.Sprintf(`, after = if d == 0 { [] } else { [@folder["%s/d${d - 1}"]] }`, f.Root))
}

func (f Files) looped(fileFields, folderFields string) string {
	return fmt.Sprintf(`
component folder(first: int) {
  dir name {}
  for i in range(first, first + %[3]d) {
    file "${name}/f${i}" { content = "%[4]s${100000000 + i}\n", mode = "0644"%[5]s }
  }
}
for d in range(%[2]d) {
  folder "%[1]s/d${d}" { first = d * %[3]d%[6]s }
}
`, f.Root, max(f.Count/PerFolder, 1), min(f.Count, PerFolder), padding, fileFields, folderFields)
}
