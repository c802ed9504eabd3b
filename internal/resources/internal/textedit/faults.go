package textedit

import (
	"errors"

	"tend/resource"
)

// Faults gathers what is wrong with the fields of a spec.
type Faults []error

// Refuse adds a fault if wrong is set.
func (f *Faults) Refuse(wrong bool, field, message string) {
	if wrong {
		*f = append(*f, resource.Invalid(field, "%s", message))
	}
}

// OneLine refuses a text that would not stay one line.
func (f *Faults) OneLine(field, text string) {
	f.Refuse(HasBreak(text), field, "must not hold a line end or a NUL byte")
}

// Err joins the faults, for Validate to return.
func (f Faults) Err() error { return errors.Join(f...) }
