// Package shortage tells a fault of the machine's, which may pass, from one in what it was given.
package shortage

import (
	"errors"
	"slices"
	"strings"
	"syscall"
)

var causes = []syscall.Errno{syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EIO, syscall.ESTALE, syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS}

// OfDescriptors reports whether a file could not be opened for want of one, which says nothing about the file.
func OfDescriptors(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// Explains reports whether a line of a message ends in one, but for a hint.
// It goes by the words, since diagnostics and plans keep no more of their causes.
func Explains(message string) bool {
	return slices.ContainsFunc(causes, func(cause syscall.Errno) bool {
		return strings.Contains(message+"\n", cause.Error()+"\n") || strings.Contains(message, cause.Error()+" (")
	})
}
