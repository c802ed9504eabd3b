package firewall

import (
	"cmp"
	"errors"
	"strings"

	"tend/internal/host/netlink/netwatch"
	"tend/internal/resources/network/internal/claim"
	"tend/resource"
)

const (
	present = "present"
	absent  = "absent"
)

type spec struct {
	Label       string   `tend:"label,name" doc:"Any name, and the default for table."`
	Table       string   `tend:"table" doc:"The table's name: letters, digits, _ and -."`
	Family      string   `tend:"family" enum:"inet,ip,ip6,bridge,arp,netdev" doc:"The table's family. Rules need inet, which sees both IPv4 and IPv6."`
	State       string   `tend:"state" enum:"present,absent" doc:"Whether the table exists."`
	Policy      policies `tend:"policy" doc:"For input, forward and output: whether to accept or drop what no rule matches. It is accepted by default."`
	Input       []rule   `tend:"input" doc:"The rules for packets to this host."`
	Forward     []rule   `tend:"forward" doc:"The rules for packets through this host."`
	Output      []rule   `tend:"output" doc:"The rules for packets from this host."`
	Prerouting  []rule   `tend:"prerouting" doc:"The rules that change the destination of connections as they arrive."`
	Postrouting []rule   `tend:"postrouting" doc:"The rules that change the source of connections as they leave."`
	Content     *string  `tend:"content" doc:"Chains, sets and the like, in nft's own syntax."`

	kernel *kernel
}

type policies struct {
	Input   string `tend:"input" enum:"accept,drop"`
	Forward string `tend:"forward" enum:"accept,drop"`
	Output  string `tend:"output" enum:"accept,drop"`
}

func (s *spec) table() table { return table{Family: s.Family, Name: cmp.Or(s.Table, s.Label)} }

func (s *spec) Validate() error {
	rules, err := s.rules()
	faults := []error{err}
	if !isTableName(s.table().Name) {
		faults = append(faults, &resource.FieldError{
			Message: "a table's name begins with a letter, and has up to 255 letters, digits, _ and -",
			Hint:    "to use the name as a label, set the field `table`",
		})
	}
	if rules != "" && s.Family != "inet" {
		faults = append(faults, resource.Invalid("family", "must be inet for rules and policies; for another, use content"))
	}
	if s.Content != nil {
		if err := confined(*s.Content); err != nil {
			faults = append(faults, resource.Invalid("content", "%v", err))
		}
	}
	return errors.Join(faults...)
}

func isTableName(name string) bool {
	return name != "" && len(name) <= 255 && isLetter(name[0]) && !strings.ContainsFunc(name, func(r rune) bool {
		return r > 'z' || !isWordByte(byte(r)) || r == '.' || r == '/'
	})
}

// body is what goes in the table. The content comes first, so that nft's line numbers are the user's.
func (s *spec) body() string {
	rules, _ := s.rules() // Validate has seen it succeed.
	if s.Content == nil {
		return rules
	}
	return strings.TrimSuffix(*s.Content, "\n") + "\n" + rules
}

// links gives the links that the table is bound to. Structured rules match by name, and need none.
func (s *spec) links() []string {
	if s.Content == nil || s.State == absent {
		return nil
	}
	return boundLinks(*s.Content)
}

func (s *spec) Watches() []resource.Watch {
	watches := []resource.Watch{netwatch.WatchTable(s.table().protocol(), s.table().Name)}
	for _, name := range s.links() {
		watches = append(watches, netwatch.Watch(netwatch.LinkTopic(name)))
	}
	return watches
}

func (s *spec) Relations() resource.Relations {
	r := resource.Relations{
		Owns:   []resource.Claim{{Class: "nftables table", Name: s.table().String()}},
		Needs:  []resource.Claim{{Class: "pkg", Name: "nftables"}},
		Absent: s.State == absent,
	}
	for _, name := range s.links() {
		r.Follows = append(r.Follows, claim.Interface(name), claim.Peer(name))
	}
	return r
}

// Scheduling runs firewalls one at a time, so that none takes another's load for an outside change.
func (s *spec) Scheduling() resource.Scheduling {
	return resource.Scheduling{Batch: resource.Batch{Key: "firewall"}}
}
