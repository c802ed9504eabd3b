package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"tend/internal/base/routine"
	"tend/internal/cluster/desk"
	"tend/internal/cluster/registry"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// Admin gives the operator's commands. They wait for a quorum until their context ends.
func (n *Node) Admin() fleet.Admin { return admin{n} }

type admin struct{ *Node }

// present gives the dossier of a node that is a member.
func (a admin) present() (dossier, error) {
	if a.member == nil {
		return dossier{}, errors.New("this node is in no cluster; start one with: tend run --cluster-init --listen HOST:PORT")
	}
	d, _ := a.member.current()
	switch d.Departed {
	case left:
		return d, errors.New("this node is no longer in a cluster: it has left")
	case removed:
		return d, errors.New("this node is no longer in a cluster: it has been removed; restart it with --join and a new token, or stop it and run: tend cluster leave")
	}
	return d, nil
}

// mayChangeMembers allows any node of an external etcd, which has no voters.
func (a admin) mayChangeMembers() error {
	d, err := a.present()
	if err != nil || d.External.given() || d.Node.RaftID != 0 {
		return err
	}
	var names []string
	for _, peer := range d.Charter.Directory.Voters() {
		names = append(names, peer.Name)
	}
	return fmt.Errorf("only a voter may do this, and %s is a %s; run the command on one of: %s", d.Node.Name, d.Node.Role, strings.Join(names, ", "))
}

func asVoter[T any](a admin, do func(*registry.Registry) (T, error)) (result T, err error) {
	if err := a.mayChangeMembers(); err != nil {
		return result, err
	}
	if d, _ := a.present(); d.External.given() {
		return result, errors.New("a cluster on an external etcd has no tokens and no voters: nodes join with --etcd, and take their settings from their flags")
	}
	return do(a.member.registry)
}

func (a admin) order(do func(*registry.Registry) error) error {
	_, err := asVoter(a, func(r *registry.Registry) (struct{}, error) { return struct{}{}, do(r) })
	return err
}

func (a admin) Configure(ctx context.Context, change fleet.Settings) (fleet.Settings, error) {
	return asVoter(a, func(r *registry.Registry) (fleet.Settings, error) { return r.Configure(ctx, change) })
}

func (a admin) Invite(ctx context.Context, order fleet.TokenOrder) (fleet.Invitation, error) {
	return asVoter(a, func(r *registry.Registry) (fleet.Invitation, error) { return r.Invite(ctx, order) })
}

func (a admin) Tokens(ctx context.Context) ([]fleet.Token, error) {
	return asVoter(a, func(r *registry.Registry) ([]fleet.Token, error) { return r.Tokens(ctx) })
}

func (a admin) Applicants(ctx context.Context) ([]fleet.Applicant, error) {
	return asVoter(a, func(r *registry.Registry) ([]fleet.Applicant, error) { return r.Applicants(ctx) })
}

func (a admin) Revoke(ctx context.Context, id string) error {
	return a.order(func(r *registry.Registry) error { return r.Revoke(ctx, id) })
}

func (a admin) Approve(ctx context.Context, name string) error {
	return a.order(func(r *registry.Registry) error { return r.Decide(ctx, name, true) })
}

func (a admin) Deny(ctx context.Context, name string) error {
	return a.order(func(r *registry.Registry) error { return r.Decide(ctx, name, false) })
}

func (a admin) Relabel(ctx context.Context, change fleet.Relabelling) error {
	if err := a.mayChangeMembers(); err != nil {
		return err
	}
	return a.member.registry.Relabel(ctx, change)
}

func (a admin) Unlock(ctx context.Context, name string) ([]string, error) {
	if err := a.mayChangeMembers(); err != nil {
		return nil, err
	}
	return a.member.registry.Unlock(ctx, name)
}

func notYet(name string) error {
	return fmt.Errorf("%s is marked as leaving, and goes as soon as the other voters can do without it; see tend cluster members", name)
}

func (a admin) Remove(ctx context.Context, name string) error {
	if err := a.mayChangeMembers(); err != nil {
		return err
	}
	m := a.member
	if name == m.conn.Node() {
		return a.Leave(ctx)
	}
	target, _, err := m.registry.Node(ctx, name)
	if err == nil {
		err = m.registry.Dismiss(ctx, name)
	}
	for err == nil {
		var now store.Node
		if now, _, err = m.registry.Node(ctx, name); err == nil && now.Serial != target.Serial {
			return nil
		}
		if !routine.Sleep(ctx, m.conn.Timing().Heartbeat) {
			return notYet(name)
		}
	}
	return err
}

func (a admin) Leave(ctx context.Context) error {
	if _, err := a.present(); err != nil {
		return err
	}
	m := a.member
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.ctx, cancel)()
	err := a.askToLeave(ctx)
	if err == nil {
		<-ctx.Done()
		err = notYet(m.conn.Node())
	}
	if d, _ := m.current(); d.Departed != "" {
		return nil
	}
	return err
}

// askToLeave hands the node's seats over first, since it can no longer write once it is out.
func (a admin) askToLeave(ctx context.Context) error {
	m := a.member
	members, err := m.registry.Members(ctx)
	if err == nil && len(members) > 1 {
		// A refusal should unseat nobody.
		err = m.registry.CheckSuccessor(ctx, m.conn.Node())
	}
	if err != nil {
		return err
	}
	resume := a.seats.StandAside(ctx)
	m.amend(func(d *dossier) { d.Leaving = true })
	switch d, _ := m.current(); {
	case d.External.given():
		// The node hears of its removal, and ends ctx, before its keys are all deleted.
		sweep, cancel := context.WithTimeout(context.WithoutCancel(ctx), 4*m.conn.Timing().Request())
		defer cancel()
		err = m.registry.Dismiss(sweep, d.Node.Name)
	case len(members) == 1:
		// The cluster ends with its last member.
		m.depart()
	default:
		_, err = desk.Leave.Do(ctx, m.conn, struct{}{})
	}
	if _, refused := errors.AsType[desk.Refusal](err); refused {
		m.amend(func(d *dossier) { d.Leaving = false })
	}
	if err != nil {
		// It may well be a member still, and the only one that is eligible.
		resume()
	}
	return err
}
