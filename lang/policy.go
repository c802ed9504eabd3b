package lang

// Modules lists the modules from git that the program imports.
func (p *Program) Modules() []Module {
	var used []Module
	for _, pin := range p.sources.store.Used() {
		used = append(used, moduleOf(pin))
	}
	return used
}
