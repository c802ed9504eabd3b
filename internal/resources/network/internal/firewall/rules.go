package firewall

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"tend/internal/host/netlink/rtnl"
	"tend/resource"
)

// rule is one structured rule. A nil list matches everything, and an empty one nothing.
type rule struct {
	Action       string   `tend:"action,required" enum:"accept,drop,reject,dnat,snat,masquerade"`
	From         []string `tend:"from,orone"`
	To           []string `tend:"to,orone"`
	InInterface  []string `tend:"in_interface,orone"`
	OutInterface []string `tend:"out_interface,orone"`
	Protocol     []string `tend:"protocol,orint,orone"`
	Port         []string `tend:"port,orint,orone"`
	SourcePort   []string `tend:"source_port,orint,orone"`
	State        []string `tend:"state,orone" enum:"new,established,related,invalid,untracked"`
	Limit        string   `tend:"limit"`
	TranslateTo  string   `tend:"translate_to"`
	Log          string   `tend:"log"`
	Comment      string   `tend:"comment"`
}

// chain is a base chain, named after its hook.
type chain struct {
	name, header, policy string
	rules                []rule
	actions              []string
	// hasIn and hasOut say which interfaces a packet has at this hook.
	hasIn, hasOut bool
}

func (s *spec) chains() []chain {
	filter := []string{"accept", "drop", "reject"}
	return []chain{
		{"input", "filter hook input priority filter", s.Policy.Input, s.Input, filter, true, false},
		{"forward", "filter hook forward priority filter", s.Policy.Forward, s.Forward, filter, true, true},
		{"output", "filter hook output priority filter", s.Policy.Output, s.Output, filter, false, true},
		{"prerouting", "nat hook prerouting priority dstnat", "", s.Prerouting, []string{"dnat", "accept"}, true, false},
		{"postrouting", "nat hook postrouting priority srcnat", "", s.Postrouting, []string{"snat", "masquerade", "accept"}, true, true},
	}
}

// rules spells the structured chains in nft's syntax.
func (s *spec) rules() (string, error) {
	var text strings.Builder
	var faults []error
	for _, c := range s.chains() {
		if c.policy == "" && len(c.rules) == 0 {
			continue
		}
		lines := c.preamble()
		for i, r := range c.rules {
			spelt, err := r.lines(c)
			if lines = append(lines, spelt...); err != nil {
				faults = append(faults, resource.Invalid(c.name, "item %d: %v", i, err))
			}
		}
		fmt.Fprintf(&text, "chain %s {\n\t%s\n}\n", c.name, strings.Join(lines, "\n\t"))
	}
	return text.String(), errors.Join(faults...)
}

// preamble keeps a policy of drop from cutting off replies, or the host from itself and its neighbours.
func (c chain) preamble() []string {
	lines := []string{"type " + c.header + "; policy " + cmp.Or(c.policy, "accept") + ";"}
	if c.policy != "drop" {
		return lines
	}
	const discovery = "icmpv6 type { mld-listener-query, mld-listener-report, mld2-listener-report, " +
		"nd-router-solicit, nd-router-advert, nd-neighbor-solicit, nd-neighbor-advert } accept"
	lines = append(lines, "ct state established,related accept")
	switch c.name {
	case "input":
		lines = append(lines, `iif "lo" accept`, discovery)
	case "output":
		lines = append(lines, `oif "lo" accept`, discovery)
	}
	return lines
}

// wording builds one line of a rule from values that it has checked.
type wording struct {
	words []string
	// never is set when the line could match no packet.
	never bool
	err   error
}

func (w *wording) fail(field string, err error) {
	if w.err == nil && err != nil {
		w.err = fmt.Errorf("%s: %w", field, err)
	}
}

// match adds a comparison with a set. Spell gives "" for a value that does not apply to this line.
func (w *wording) match(field, subject string, values []string, spell func(string) (string, error)) {
	if values == nil {
		return
	}
	var set []string
	for i, value := range values {
		word, err := spell(value)
		if err != nil && len(values) > 1 {
			err = fmt.Errorf("item %d: %w", i, err)
		}
		if w.fail(field, err); word != "" {
			set = append(set, word)
		}
	}
	slices.Sort(set)
	w.never = w.never || len(set) == 0
	w.words = append(w.words, subject+" { "+strings.Join(slices.Compact(set), ", ")+" }")
}

// option adds the words for a value, unless it is empty.
func (w *wording) option(field, prefix, value string, spell func(string) (string, error)) {
	if value != "" {
		word, err := spell(value)
		w.fail(field, err)
		w.words = append(w.words, prefix+" "+word)
	}
}

// lines gives a line for each IP version that the rule names addresses of, or one for both.
func (r rule) lines(c chain) (lines []string, err error) {
	if err := r.fits(c); err != nil {
		return nil, err
	}
	families := []string{"ip", "ip6"}
	if r.From == nil && r.To == nil && r.TranslateTo == "" {
		families = families[:1]
	}
	for _, family := range families {
		w := r.line(family)
		if w.err != nil {
			return nil, w.err
		}
		if !w.never {
			lines = append(lines, strings.Join(w.words, " "))
		}
	}
	return lines, nil
}

func (r rule) fits(c chain) error {
	lacksPorts := func(protocol string) bool { return !slices.Contains([]string{"tcp", "udp", "sctp"}, protocol) }
	_, portErr := netip.ParseAddrPort(r.TranslateTo)
	switch {
	case !slices.Contains(c.actions, r.Action):
		return fmt.Errorf("action: in %s it must be one of %s", c.name, strings.Join(c.actions, ", "))
	case r.InInterface != nil && !c.hasIn:
		return fmt.Errorf("in_interface: a packet in %s has none", c.name)
	case r.OutInterface != nil && !c.hasOut:
		return fmt.Errorf("out_interface: a packet in %s has none", c.name)
	case (r.Action == "dnat" || r.Action == "snat") != (r.TranslateTo != ""):
		return errors.New("translate_to: dnat and snat need it, and no other action takes it")
	case (r.Port != nil || r.SourcePort != nil || portErr == nil) && (r.Protocol == nil || slices.ContainsFunc(r.Protocol, lacksPorts)):
		return errors.New("protocol: with a port, it must be tcp, udp or sctp, or a list of these")
	}
	return nil
}

func (r rule) line(family string) *wording {
	subnet := func(text string) (string, error) {
		parsed, err := rtnl.ParseSubnet(text)
		if err != nil || familyOf(parsed.Addr()) != family {
			return "", err
		}
		if parsed.IsSingleIP() {
			return parsed.Addr().String(), nil
		}
		return parsed.String(), nil
	}
	w := &wording{}
	w.match("in_interface", "iifname", r.InInterface, spellInterface)
	w.match("out_interface", "oifname", r.OutInterface, spellInterface)
	w.match("from", family+" saddr", r.From, subnet)
	w.match("to", family+" daddr", r.To, subnet)
	w.match("protocol", "meta l4proto", r.Protocol, spellProtocol)
	w.match("source_port", "th sport", r.SourcePort, spellPorts)
	w.match("port", "th dport", r.Port, spellPorts)
	w.match("state", "ct state", r.State, func(state string) (string, error) { return state, nil })
	w.option("limit", "limit rate", r.Limit, spellRate)
	w.option("log", "log prefix", r.Log, spellText)
	w.words = append(w.words, "counter", r.Action)
	w.option("translate_to", family+" to", r.TranslateTo, func(text string) (string, error) {
		target, address, err := spellTarget(text)
		w.never = w.never || familyOf(address) != family
		return target, err
	})
	w.option("comment", "comment", r.Comment, spellText)
	return w
}
