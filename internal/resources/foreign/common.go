package foreign

import (
	"hash/maphash"

	"tend/resource"
)

// common has the fields that the three kinds share.
type common struct {
	Watch       []string `tend:"watch,path,orone" doc:"Files or folders that the module manages or reads. A daemon looks again when one changes."`
	Always      bool     `tend:"always" doc:"Run with no check, once for each apply; in a daemon, once for each start, change of the resource or of a watched path, or refresh."`
	RefreshOnly bool     `tend:"refresh_only" doc:"Run with no check, and only on a refresh."`
	Secret      bool     `tend:"secret" doc:"Make the outputs secret, and keep what the module writes out of plans, logs and errors."`

	// seed makes a stamp mean something to this process alone.
	seed maphash.Seed
	eras *eras
}

func (c *common) validate() error {
	switch {
	case c.RefreshOnly && c.Always:
		return resource.Invalid("always", "contradicts refresh_only")
	case c.RefreshOnly && len(c.Watch) > 0:
		return resource.Invalid("watch", "contradicts refresh_only")
	}
	return nil
}

// watches and relations take the module's own file, which may be empty.
func (c *common) watches(file string) (watches []resource.Watch) {
	for _, path := range c.Watch {
		watches = append(watches, resource.Watch{Path: path, Scope: resource.Tree, Follow: true})
	}
	if file != "" {
		watches = append(watches, resource.Watch{Path: file, Follow: true})
	}
	return watches
}

func (c *common) relations(file string) resource.Relations {
	relations := resource.Relations{Needs: []resource.Claim{resource.Path(file), resource.Content(file)}}
	for _, path := range c.Watch {
		relations.Follows = append(relations.Follows, resource.Path(path), resource.Content(path))
	}
	return relations
}
