// Package stdlib defines the built-in modules: their signatures, their
// documentation and what they compute. All I/O is in package source.
package stdlib

import "tend/internal/lang/builtin"

// Modules gives every built-in module. The first has no name, and holds the built-ins that need no prefix.
func Modules() []builtin.Module {
	modules := []builtin.Module{
		strModule(), listModule(), mapModule(), mathModule(), regexModule(),
		jsonModule(), yamlModule(), tomlModule(), base64Module(), hashModule(),
		pathModule(), cidrModule(), shellModule(),
		fsModule(), netModule(), timeModule(), sysModule(), hostModule(), secretModule(), clusterModule(),
	}
	return append([]builtin.Module{globalModule(modules)}, modules...)
}
