package resource

// Innocuous is a Spec that may be checked before anyone has approved it. No other is.
type Innocuous interface {
	// Innocuous looks only at the spec. It is true if a dry run of Check, or of Undo, only looks at the host:
	// it runs no command that the spec has a say in, contacts nothing that it names, and stores nothing.
	Innocuous() bool
}

// Destructive is an Undoer whose changes a rollback may not be able to take back in full.
type Destructive interface {
	// Destroys looks only at the spec. With undoing, it is asked about the resource's undo instead.
	Destroys(undoing bool) bool
}
