package resource

// Effective is a Spec with fields whose meaning is not plain from how they are
// written, such as a symbolic mode, or one that takes the label when it is unset.
type Effective interface {
	// Effective gives a tagged struct, always of one type, whose fields policies
	// see in place of the spec's. It looks only at the spec, which may be invalid.
	Effective(isSecret func(field string) bool) any
}
