package schema

import (
	"errors"
	"time"

	"tend/resource"
)

// Common holds the fields that every resource has, other than the edge fields.
type Common struct {
	Audit     bool          `tend:"audit" doc:"Report drift and change nothing."`
	OnRemove  string        `tend:"on_remove" enum:"keep,undo" doc:"When it leaves the program: stop managing it, or put back what was there before."`
	While     string        `tend:"while" doc:"An election. The resource exists only while this node leads it, and is withdrawn at once when that ends."`
	Retry     *int          `tend:"retry" doc:"How many times a failure is retried. By default a daemon retries for ever, and apply does not."`
	Timeout   time.Duration `tend:"timeout" doc:"The longest that one run may take: 5m unless the kind says otherwise."`
	Poll      time.Duration `tend:"poll" doc:"Also check at this interval, for state that sends no events."`
	Debounce  time.Duration `tend:"debounce" doc:"After an event or a refresh, wait until there has been none for this long."`
	Lock      Lock          `tend:"lock" doc:"Resources that share a lock run one at a time, or count at a time. With cluster = true, count nodes at a time make their changes."`
	AutoEdges bool          `tend:"auto_edges" doc:"Infer ordering, such as a file after its managed folder."`
	Tags      []string      `tend:"tags,orone" doc:"Labels for selecting resources."`
}

// Lock limits how many resources run at once. A program gives its name, or a record.
type Lock struct {
	Name  string `tend:"name,required"`
	Count int    `tend:"count"`
	// Cluster has Count be of nodes.
	Cluster bool `tend:"cluster"`
}

// DefaultCommon gives the common fields of a resource that sets none.
func DefaultCommon() Common { return Common{OnRemove: "keep", AutoEdges: true, Lock: Lock{Count: 1}} }

// EdgeFields lists the fields that declare edges. Each takes a reference or a list of them.
func EdgeFields() []string { return []string{"after", "before", "notify", "subscribe"} }

// Undo reports whether the resource is undone when it leaves the program.
func (c *Common) Undo() bool { return c.OnRemove == "undo" }

// Validate checks what the tags cannot state.
func (c *Common) Validate() error {
	const shortestPoll = 10 * time.Millisecond
	var faults []error
	refuse := func(wrong bool, field, message string) {
		if wrong {
			faults = append(faults, resource.Invalid(field, "%s", message))
		}
	}
	refuse(c.Retry != nil && *c.Retry < 0, "retry", "must not be negative")
	refuse(c.Timeout < 0, "timeout", "must not be negative")
	refuse(c.Debounce < 0, "debounce", "must not be negative")
	refuse(c.Poll != 0 && c.Poll < shortestPoll, "poll", "must be at least 10ms")
	refuse(c.Lock.Count < 1, "lock", "its count must be at least 1")
	refuse(c.Lock.Cluster && c.Lock.Name == "", "lock", "one that spans the cluster needs a name")
	return errors.Join(faults...)
}

// Admits checks the common fields that not every kind can honour.
func (k *Kind) Admits(common *Common) error {
	if common.While == "" || k.Withdrawable {
		return nil
	}
	return &resource.FieldError{
		Field: "while", Message: "this kind cannot be withdrawn",
		Hint: "to declare it on leaders only, put it inside: if @election[…].leading { … }",
	}
}
