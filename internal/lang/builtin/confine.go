package builtin

// PublicSource may tell nothing that a node keeps to itself. If so, a confined
// program loads it. Apart from the program's own files, any other is withheld.
type PublicSource interface {
	Source
	Public() bool
}
