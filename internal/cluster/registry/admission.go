package registry

import (
	"context"
	"crypto/ed25519"
	"slices"
	"strings"
	"time"

	"tend/internal/cluster/desk"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

const (
	mostLabels     = 64
	mostLabelBytes = 1024
)

type applicant struct {
	fleet.Applicant
	Denied bool `json:"denied,omitempty"`
}

// Check refuses a name, labels or an address that cannot be recorded.
func Check(application desk.Application) error {
	name := application.Name
	if name == "" || len(name) > 253 || strings.ContainsAny(name[:1], ".-") || strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(".-_", r)
	}) {
		return desk.Refuse("%.260q cannot name a member: use up to 253 letters, digits, dots, dashes and underscores, with no dot or dash first", name)
	}
	if len(application.Key) != ed25519.PublicKeySize {
		return desk.Refuse("the node's key is not an Ed25519 one")
	}
	if err := checkAddress(application.Address); err != nil {
		return err
	}
	return checkLabels(application.Labels)
}

func checkAddress(address string) error {
	if err := store.CheckAddress(address); address != "" && err != nil {
		return desk.Refuse("%.400s", err)
	}
	return nil
}

func checkLabels(labels map[string]string) error {
	if len(labels) > mostLabels {
		return desk.Refuse("a node may have at most %d labels", mostLabels)
	}
	for key, value := range labels {
		if key == "" || len(key)+len(value) > mostLabelBytes {
			return desk.Refuse("the label %.40q needs a key, and may have at most %d bytes", key, mostLabelBytes)
		}
	}
	return nil
}

// Admit answers a joiner that has proved a token.
func (r *Registry) Admit(ctx context.Context, caller desk.Caller, application desk.Application) (admission desk.Admission, err error) {
	if err := Check(application); err != nil {
		return admission, err
	}
	select {
	case r.admitting <- struct{}{}:
	case <-ctx.Done():
		return admission, ctx.Err()
	}
	err = r.update(ctx, func(c *change) (err error) {
		admission.Node, admission.Pending, err = admit(c, caller, application)
		return err
	})
	if <-r.admitting; err != nil || admission.Pending {
		return desk.Admission{Pending: admission.Pending}, err
	}
	err = r.update(ctx, func(c *change) (err error) {
		authority, _ := read[pki.Authority](c, store.AuthorityKey)
		admission.Charter = readCharter(c)
		admission.Epoch, _ = read[store.Epoch](c, store.EpochKey)
		admission.Certificate, err = authority.Issue(application.Name, application.Key, admission.Node.RaftID, time.Now())
		return err
	})
	return admission, err
}

func admit(c *change, caller desk.Caller, application desk.Application) (node store.Node, pending bool, err error) {
	name, key := application.Name, pki.Fingerprint(application.Key)
	token, known := read[fleet.Token](c, tokensPrefix+pki.TokenID(caller.Holder.Key))
	if !known {
		return node, false, desk.Refuse("the token has been revoked, or expired long ago")
	}
	node, taken := read[store.Node](c, store.NodeKey(name))
	earlier, waiting := readApplicant(c, name)
	switch again := waiting && earlier.Key == key && earlier.Token == token.ID; {
	case node.Key == key && node.Token == token.ID:
		// It has been approved, or has missed the answer. The token has been charged.
		return node, false, nil
	case application.Returning && node.Key != key:
		return node, false, desk.Refuse("%s is not a member of the cluster that the token is for", name)
	case again && earlier.Denied:
		return node, false, desk.Refuse("the request to join was denied")
	case again && !taken:
		return node, true, nil
	case !token.Expires.IsZero() && time.Now().After(token.Expires):
		return node, false, desk.Refuse("the token expired at %s", token.Expires.Format(time.RFC3339))
	case token.Uses > 0 && token.Used >= token.Uses:
		return node, false, desk.Refuse("the token is used up: it allowed %d", token.Uses)
	case node.Key == key:
		// A member is back with a certificate that has expired, or is from an old CA. Its record stays as it is.
		return node, false, nil
	case taken:
		return node, false, desk.Refuse("the name %s is taken; use another --name, or if that node is gone, run on a voter: tend cluster remove %[1]s", name)
	case waiting && !earlier.Denied && earlier.Key != key:
		return node, false, desk.Refuse("the name %s is taken by a node that waits for approval", name)
	}
	token.Used++
	write(c, tokensPrefix+token.ID, token)
	fresh := fleet.Applicant{
		Name: name, Key: key, Labels: application.Labels, Address: application.Address, From: caller.From, Token: token.ID, Since: time.Now().UTC(),
	}
	if len(token.Labels) > 0 {
		fresh.Labels = token.Labels
	}
	if token.Approval {
		write(c, applicantsPrefix+name, applicant{Applicant: fresh})
		return node, true, nil
	}
	return enrol(c, fresh, token.NoVote), false, nil
}

// readApplicant does not count one whose token is gone.
func readApplicant(c *change, name string) (a applicant, found bool) {
	if a, found = read[applicant](c, applicantsPrefix+name); found {
		_, found = read[fleet.Token](c, tokensPrefix+a.Token)
	}
	return a, found
}

func enrol(c *change, a fleet.Applicant, noVote bool) store.Node {
	serial, _ := read[int32](c, serialKey)
	node := store.Node{Name: a.Name, Serial: serial + 1, Role: fleet.Client, Labels: a.Labels, Address: a.Address, Key: a.Key, Token: a.Token, NoVote: noVote}
	write(c, serialKey, node.Serial)
	write(c, store.NodeKey(node.Name), node)
	c.delete(applicantsPrefix + node.Name)
	return node
}

// Enrol records a node that needs no token, because it can reach an external etcd.
func (r *Registry) Enrol(ctx context.Context, application desk.Application) (node store.Node, err error) {
	if err := Check(application); err != nil {
		return node, err
	}
	err = r.update(ctx, func(c *change) error {
		key := pki.Fingerprint(application.Key)
		var taken bool
		if node, taken = read[store.Node](c, store.NodeKey(application.Name)); !taken {
			node = enrol(c, fleet.Applicant{Name: application.Name, Key: key, Labels: application.Labels}, true)
		} else if node.Key != key {
			return desk.Refuse("the name %s is taken; use another --name, or if that node is gone, run on a member: tend cluster remove %[1]s", node.Name)
		}
		return nil
	})
	return node, err
}

// Applicants lists the nodes that wait for approval.
func (r *Registry) Applicants(ctx context.Context) ([]fleet.Applicant, error) {
	all, err := list[applicant](ctx, r.conn, applicantsPrefix)
	if err != nil {
		return nil, err
	}
	tokens, err := r.Tokens(ctx)
	waiting := []fleet.Applicant{}
	for _, a := range all {
		if !a.Denied && slices.ContainsFunc(tokens, func(token fleet.Token) bool { return token.ID == a.Token }) {
			waiting = append(waiting, a.Applicant)
		}
	}
	return waiting, err
}

// Decide admits an applicant, or turns it away.
func (r *Registry) Decide(ctx context.Context, name string, approved bool) error {
	seen := false
	return r.update(ctx, func(c *change) error {
		a, found := readApplicant(c, name)
		token, _ := read[fleet.Token](c, tokensPrefix+a.Token)
		_, taken := read[store.Node](c, store.NodeKey(name))
		waiting := found && !a.Denied && !taken
		switch seen = seen || waiting; {
		case !seen:
			return desk.Refuse("no node named %q waits for approval; see tend cluster requests", name)
		case waiting && approved:
			enrol(c, a.Applicant, token.NoVote)
		case waiting:
			a.Denied = true
			write(c, applicantsPrefix+name, a)
		}
		return nil
	})
}
