package safefile

// Permissions is the form in which policies see a mode.
type Permissions struct {
	Mode int `tend:"mode"`
}

// Widest gives the permissions that a new entry gets from a mode, and any that
// it may add to an existing one: "o=g" grants whatever the group happens to have.
func Widest(mode string, typ Type, secret bool) Permissions {
	m, _ := ParseMode(mode) // One that is not valid is never enforced.
	bits := m.apply((&Entry{Type: typ, Secret: secret}).newMode(), typ) | m.apply(0, typ)
	for had := uint32(1); had <= setuid; had <<= 1 {
		bits |= m.apply(had, typ) &^ had
	}
	return Permissions{int(bits)}
}
