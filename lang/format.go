package lang

import (
	"tend/internal/diag"
	"tend/lang/internal/format"
)

// Format gives a source in its canonical layout, or its syntax errors. name is for those.
func Format(name string, source []byte) ([]byte, diag.List) { return format.Source(name, source) }
