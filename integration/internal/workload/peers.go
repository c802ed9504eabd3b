package workload

import (
	"fmt"
	"path"
	"strings"
)

// each spells the folders and the files, one by one. A file's format takes its path and its one line.
func (f Files) each(folder, file string) string {
	var text strings.Builder
	fmt.Fprintf(&text, folder, f.Root)
	for i := range f.Count {
		if i%PerFolder == 0 {
			fmt.Fprintf(&text, folder, path.Dir(f.Path(i)))
		}
		fmt.Fprintf(&text, file, f.Path(i), strings.TrimSuffix(f.Content(i), "\n"))
	}
	return text.String()
}

// CFEngine gives the work as a policy.
func (f Files) CFEngine() string {
	return "body common control { bundlesequence => { \"work\" }; }\nbody perms plain { mode => \"0644\"; rxdirs => \"false\"; }\nbundle agent work {\nfiles:\n" +
		f.each("  \"%s/.\" create => \"true\";\n", "  \"%s\" create => \"true\", content => \"%s$(const.n)\", perms => plain;\n") + "}\n"
}

// Puppet gives the work as a manifest.
func (f Files) Puppet() string {
	return f.each("file { '%s': ensure => directory }\n", "file { '%s': content => \"%s\\n\", mode => '0644' }\n")
}

// Ansible gives the work as a playbook.
func (f Files) Ansible() string {
	return "- hosts: all\n  gather_facts: false\n  tasks:\n" +
		f.each("  - file: {path: '%s', state: directory}\n", "  - copy: {dest: '%s', content: \"%s\\n\", mode: '0644'}\n")
}

// Mgmt gives the work in mgmt's language, by file name, starting at main.mcl. Each folder has a file of its own, since one must stay under 2 MB.
// Polling spares mgmt an inotify instance for each file, of which a user may have only so many, and stated edges spare it the inferring of them.
func (f Files) Mgmt() map[string]string {
	const polled = "state => \"exists\", Meta:poll => 3600,"
	var imports, includes string
	sources := map[string]string{"metadata.yaml": "main: main.mcl\n"}
	for first := 0; first < f.Count; first += PerFolder {
		name, folder := fmt.Sprint("part", first), path.Dir(f.Path(first))+"/"
		var text strings.Builder
		fmt.Fprintf(&text, "class %s {\nfile %q { %s Depend => File[%q], }\n", name, folder, polled, f.Root+"/")
		for i := first; i < min(first+PerFolder, f.Count); i++ {
			fmt.Fprintf(&text, "file %q { %s content => %q, mode => \"0644\", Depend => File[%q], }\n", f.Path(i), polled, f.Content(i), folder)
		}
		sources[name+".mcl"] = text.String() + "}\n"
		imports, includes = imports+fmt.Sprintf("import \"%s.mcl\" as *\n", name), includes+"include "+name+"\n"
	}
	sources["main.mcl"] = imports + fmt.Sprintf("file %q { %s }\n", f.Root+"/", polled) + includes
	return sources
}
