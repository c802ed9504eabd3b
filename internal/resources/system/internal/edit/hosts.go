package edit

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"tend/internal/resources/internal/textedit"
	"tend/resource"
)

type hostsEntry struct {
	Label   string    `tend:"label,name" doc:"A name for the entry, and the default for host."`
	Host    string    `tend:"host" doc:"The host's name. Set it to give one host both an IPv4 and an IPv6 entry."`
	IP      string    `tend:"ip" doc:"The IPv4 or IPv6 address. When the state is absent it may be left out, to remove the name at every address."`
	Aliases *[]string `tend:"aliases,orone" doc:"Further names on the same line. Unset, those that are there stay."`
	Path    string    `tend:"path,path" doc:"The hosts file."`
	part
}

// hostLine is a line of a hosts file that names a host.
type hostLine struct {
	address netip.Addr
	// words are the address and the names; lead and gap are the space before and after the address.
	words              []string
	lead, gap, comment string
}

func parseHosts(doc *textedit.Doc) []hostLine {
	parsed := make([]hostLine, len(doc.Lines()))
	for i, text := range doc.Lines() {
		entry, _, _ := strings.Cut(text, "#")
		words := textedit.Words(entry)
		if len(words) < 2 {
			continue
		}
		if address, err := netip.ParseAddr(words[0]); err == nil {
			lead, rest, _ := strings.Cut(entry, words[0])
			gap, _, _ := strings.Cut(rest, words[1])
			parsed[i] = hostLine{address, words, lead, gap, text[len(strings.TrimRight(entry, " \t")):]}
		}
	}
	return parsed
}

func (l hostLine) with(address string, names []string) string {
	return l.lead + address + cmp.Or(l.gap, "\t") + strings.Join(names, " ") + l.comment
}

func (h *hostsEntry) host() string { return cmp.Or(h.Host, h.Label) }

func (h *hostsEntry) isHost(name string) bool { return strings.EqualFold(name, h.host()) }

func isHostName(name string) bool {
	const longest = 253
	return name != "" && len(name) <= longest && name[0] != '-' &&
		strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789.-_") == ""
}

func (h *hostsEntry) Validate() error {
	const rule = "letters, digits, dots, dashes and underscores, with no dash first"
	f := h.faults()
	f.Refuse(h.Host == "" && !isHostName(h.Label), "", "the name must be a host name ("+rule+"), or host must be set")
	f.Refuse(h.Host != "" && !isHostName(h.Host), "host", "must be a host name: "+rule)
	if h.Aliases != nil {
		f.Refuse(slices.ContainsFunc(*h.Aliases, func(name string) bool { return !isHostName(name) }), "aliases", "must be host names: "+rule)
	}
	address, err := netip.ParseAddr(h.IP)
	f.Refuse(h.IP == "" && h.State == present, "ip", "is required")
	f.Refuse(h.IP != "" && (err != nil || address.Zone() != "" && !isHostName(address.Zone())), "ip", "must be an IPv4 or IPv6 address")
	return f.Err()
}

func (h *hostsEntry) Relations() resource.Relations {
	r := h.target(h.Path).Relations()
	own := func(what string) { r.Owns = append(r.Owns, claim("host", strings.ToLower(h.host())+" "+what, h.Path)) }
	address, err := netip.ParseAddr(h.IP)
	if err == nil {
		own("at " + address.String())
	}
	everywhere := h.State == absent && err != nil
	if everywhere || h.State == present && address.Is4() {
		own("(IPv4)")
	}
	if everywhere || h.State == present && address.Is6() {
		own("(IPv6)")
	}
	return r
}

func (h *hostsEntry) Watches() []resource.Watch { return h.target(h.Path).Watches() }

func (h *hostsEntry) Scheduling() resource.Scheduling { return h.target(h.Path).Scheduling() }

func (h *hostsEntry) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	return h.editor.Plan(ctx, env, h.target(h.Path), textedit.Cutter(h.cuts))
}

// covers reports whether a line gives the host an address that the entry has a say in.
func (h *hostsEntry) covers(l hostLine, address netip.Addr) bool {
	switch {
	case l.words == nil || !slices.ContainsFunc(l.words[1:], h.isHost):
		return false
	case h.State == absent:
		return !address.IsValid() || l.address == address
	}
	return l.address.Is4() == address.Is4()
}

func (h *hostsEntry) cuts(doc *textedit.Doc) ([]textedit.Cut, error) {
	lines, parsed := doc.Lines(), textedit.Parsed(doc, "hosts", parseHosts)
	address, _ := netip.ParseAddr(h.IP) // it is not valid only when unset
	var cuts []textedit.Cut
	var own []int
	resolves := false
	for i, l := range parsed {
		switch {
		case !h.covers(l, address):
		case h.isHost(l.words[1]):
			own = append(own, i)
		case h.State == present && l.address == address:
			resolves = true
		default:
			// As an alias on another host's line, the name goes and the line stays.
			others := slices.DeleteFunc(slices.Clone(l.words[1:]), h.isHost)
			cuts = append(cuts, doc.Replace("entry", i, 1, l.with(l.words[0], others)))
		}
	}
	remove := func(at int) textedit.Cut { return doc.Replace("entry", at, 1) }
	switch {
	case h.State == absent:
		cuts = append(cuts, textedit.Each(own, remove)...)
	case len(own) > 0:
		isRight := func(at int) bool { return parsed[at].address == address && h.hasAliases(parsed[at].words[2:]) }
		rewrite := func(at int) textedit.Cut {
			return doc.Replace("entry", at, 1, h.render(parsed[at], parsed[at].words[2:]))
		}
		cuts = append(cuts, textedit.KeepOne(own, isRight, rewrite, remove)...)
	case !resolves || h.Aliases != nil:
		cuts = append(cuts, doc.Replace("entry", len(lines), 0, h.render(hostLine{}, nil)))
	}
	slices.SortFunc(cuts, func(a, b textedit.Cut) int { return a.At - b.At })
	return cuts, nil
}

func (h *hostsEntry) hasAliases(have []string) bool {
	return h.Aliases == nil || slices.Equal(slices.Sorted(slices.Values(have)), slices.Sorted(slices.Values(*h.Aliases)))
}

func (h *hostsEntry) render(like hostLine, aliases []string) string {
	if h.Aliases != nil {
		aliases = *h.Aliases
	}
	return like.with(h.IP, append([]string{h.host()}, aliases...))
}

func (h *hostsEntry) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	return h.editor.CaptureLines(ctx, env, h.target(h.Path), earlier, h.cuts, true)
}

func (h *hostsEntry) Undo(ctx context.Context, env *resource.Env, prior resource.Prior) (resource.Plan, error) {
	return textedit.Undo[textedit.Hunks](ctx, h.editor, env, prior)
}
