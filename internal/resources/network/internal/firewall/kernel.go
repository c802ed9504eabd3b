package firewall

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"tend/internal/host/command"
	"tend/internal/host/netlink/nlconn"
	"tend/internal/host/netlink/rtnl"
	"tend/resource"
)

// longestListing bounds a table's text, at some three million addresses.
const longestListing = 64 << 20

// table names an nftables table.
type table struct {
	Family string `json:"family"`
	Name   string `json:"name"`
}

func (t table) String() string { return t.Family + " " + t.Name }

func (t table) protocol() uint8 {
	return map[string]uint8{
		"inet": unix.NFPROTO_INET, "ip": unix.NFPROTO_IPV4, "ip6": unix.NFPROTO_IPV6,
		"bridge": unix.NFPROTO_BRIDGE, "arp": unix.NFPROTO_ARP, "netdev": unix.NFPROTO_NETDEV,
	}[t.Family]
}

// removal is a script that removes the table, whether or not it is there. It ends no line.
func (t table) removal() string { return fmt.Sprintf("add table %s; delete table %[1]s; ", t) }

// replacement is a script that puts body in the table's place, in one transaction.
func (t table) replacement(body string) string {
	return fmt.Sprintf("%stable %s {\n%s\n}\n", t.removal(), t, body)
}

// kernel reaches nftables: through netlink for what is quick, and through nft for its syntax.
type kernel struct {
	conn nlconn.Conn
	// routing is for looking at links.
	routing nlconn.Conn
}

func (k *kernel) ask(verb uint16, family uint8, attributes ...nlconn.Attribute) (answer []byte, err error) {
	header := nl.Nfgenmsg{NfgenFamily: family}
	request := nlconn.Request(unix.NFNL_SUBSYS_NFTABLES<<8|verb, 0, header.Serialize(), attributes...)
	err = k.conn.Ask(request, func(m nlconn.Message) { answer = m.Data[header.Len():] })
	switch {
	case errors.Is(err, unix.EPROTONOSUPPORT), errors.Is(err, unix.EINVAL):
		return nil, fmt.Errorf("this kernel has no nftables: %w", err)
	case err != nil:
		return nil, fmt.Errorf("cannot read nftables: %w", err)
	}
	return answer, nil
}

func (k *kernel) exists(t table) (bool, error) {
	_, err := k.ask(unix.NFT_MSG_GETTABLE, t.protocol(), nlconn.Text(unix.NFTA_TABLE_NAME, t.Name))
	if errors.Is(err, unix.ENOENT) {
		return false, nil
	}
	return err == nil, err
}

// firstMissing gives the first of the links that does not exist, or "".
func (k *kernel) firstMissing(links []string) string {
	for _, name := range links {
		if _, err := rtnl.LinkNamed(&k.routing, name); errors.Is(err, rtnl.ErrNoLink) {
			return name
		}
	}
	return ""
}

// generation counts the transactions on all tables.
func (k *kernel) generation() (uint32, error) {
	answer, err := k.ask(unix.NFT_MSG_GETGEN, unix.AF_UNSPEC)
	if id := nlconn.Find(answer, unix.NFTA_GEN_ID); len(id) == 4 {
		return binary.BigEndian.Uint32(id), nil
	}
	return 0, err
}

// list gives a table's text without counters or handles. It is empty if there is no such table.
func (k *kernel) list(ctx context.Context, t table) (string, error) {
	if exists, err := k.exists(t); !exists {
		return "", err
	}
	listing, err := nft(ctx, "", "--stateless", "list", "table", t.Family, t.Name)
	if err != nil {
		if exists, lookErr := k.exists(t); !exists {
			return "", lookErr
		}
	}
	return listing, err
}

// load runs a script, and gives the steady listing of the table that it leaves.
// That must not hold someone else's change, so it counts only if no other
// transaction came between, or if a second load gives the same.
func (k *kernel) load(ctx context.Context, t table, script string) (string, error) {
	const attempts = 5
	previous := ""
	for range attempts {
		before, err := k.generation()
		if err != nil {
			return "", resource.Untouched(err)
		}
		if err := run(ctx, script); err != nil {
			return "", err
		}
		listing, listErr := k.list(ctx, t)
		after, err := k.generation()
		if err := errors.Join(listErr, err); err != nil {
			return "", err
		}
		if listing = steady(listing); listing != "" && (after == before+1 || listing == previous) {
			return listing, nil
		}
		previous = listing
	}
	return "", fmt.Errorf("something else changes table %s each time that it is loaded", t)
}

// run carries out a script, all of it or none.
func run(ctx context.Context, script string) error {
	_, err := nft(ctx, script, "--file", "-")
	if err != nil && ctx.Err() == nil {
		return resource.Untouched(err)
	}
	return err
}

// rehearse has nft and the kernel judge a script, and changes nothing.
func rehearse(ctx context.Context, script string) error {
	_, err := nft(ctx, script, "--check", "--file", "-")
	return err
}

func nft(ctx context.Context, input string, args ...string) (string, error) {
	result, err := command.Run(ctx, command.Spec{
		Command: resource.Command{Argv: append([]string{"nft"}, args...)},
		Stdin:   strings.NewReader(input), Limit: longestListing,
	})
	switch {
	case errors.Is(err, command.ErrNoProgram):
		return "", resource.Missing(fmt.Errorf("%w: install the nftables package", err))
	case err != nil:
		return "", err
	case result.Code != 0:
		return "", &refusal{result}
	case result.Cut:
		return "", fmt.Errorf("the table's text is limited to %d MiB", longestListing>>20)
	}
	return result.Stdout, nil
}
