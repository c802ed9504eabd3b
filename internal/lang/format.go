package lang

import (
	"tend/internal/lang/format"
	"tend/internal/model/diag"
)

// Format gives a source in its canonical layout, or its syntax errors. name is for those.
func Format(name string, source []byte) ([]byte, diag.List) { return format.Source(name, source) }
