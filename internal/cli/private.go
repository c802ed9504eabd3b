package cli

import (
	"io"
	"os"
)

// shelter takes other users' access from a file that a shell has just made for the output, which is to
// hold a token or a secret. A file that has text already is someone's log, and keeps its mode.
func shelter(output io.Writer) {
	if file, ok := output.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
			_ = file.Chmod(0o600) // Another user's file is theirs to protect.
		}
	}
}
