package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"tend/internal/cluster/desk"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/registry"
	"tend/internal/cluster/store"
	"tend/internal/cluster/voter"
	"tend/internal/model/fleet"
)

// enter gives the dossier that a daemon starts with, founding or joining a cluster if need be. It is zero for a lone node.
func enter(ctx context.Context, config Config) (dossier, error) {
	h := homeIn(config.StateDir)
	d, err := h.load()
	if err != nil {
		return d, err
	}
	if d.isMember() {
		return resume(ctx, config, d)
	}
	if d.Departed == left {
		config.Log.Info("this node has left its cluster", "data_set_aside_in", h.aside())
		if config.Init && config.Token == nil {
			config.Log.Warn("--cluster-init founds a new cluster, apart from the one that this node has left")
		}
		if d, err = (dossier{}), h.clear(); err != nil {
			return d, err
		}
	}
	if d.place, err = config.place(d.place); err != nil {
		return d, err
	}
	if err := errors.Join(os.RemoveAll(h.scratch()), h.setAside()); err != nil {
		return d, err
	}
	switch {
	case config.Token != nil && config.Init && d.Departed != removed:
		return d, errors.New("this node is in no cluster yet, and cannot both found one and join one")
	case config.Token != nil:
		return join(ctx, config, d)
	case d.Departed == removed:
		return d, h.removedError(d)
	case config.Init:
		return found(ctx, config, d.place)
	case config.External.given():
		return enrol(ctx, config, d)
	case config.Listen != "":
		return d, errors.New("this node is in no cluster yet, so --listen needs --cluster-init or --join")
	}
	return dossier{}, nil
}

func (h home) removedError(d dossier) error {
	cause := "this node has been removed from its cluster"
	if d.isSuperseded() {
		cause = unlisted
	}
	return fmt.Errorf("%s, and its data is set aside in %s; "+
		"start it with --join and a new token, or have it forget that cluster with: tend cluster leave", cause, h.aside())
}

// resume takes up a membership, with whatever the flags change.
func resume(ctx context.Context, config Config, d dossier) (_ dossier, err error) {
	if config.External.given() && !d.External.given() {
		return d, errors.New("this node is in a cluster with an etcd of its own; run tend cluster leave before using --etcd")
	}
	if d.External.given() {
		if config.External.given() {
			d.External = config.External
		}
		d.Charter.Settings, err = registry.Amend(d.Charter.Settings, config.Settings)
		return d, err
	}
	if d.place, err = config.place(d.place); err != nil {
		return d, err
	}
	if config.Token == nil {
		return d, nil
	}
	token, err := readToken(config)
	holder, _ := pki.ParseHolder(d.Certificate)
	switch {
	case err != nil:
		config.Log.Debug("the join token is not needed", "error", err)
	case token.Pins([]string{pki.Issuer(d.Certificate)}):
		if d.Seen = token.ID(); time.Now().After(holder.Expires) && d.Node.RaftID == 0 {
			return reapply(ctx, config, d, token, "cannot replace the expired certificate"), nil
		}
	case token.ID() == d.Seen || token.ID() == d.Node.Token:
		// Whoever has the old CA's key could answer to it.
		config.Log.Debug("the join token is ignored: it is from before the CA was replaced")
	default:
		// The CA may have been replaced while the node was off.
		return reapply(ctx, config, d, token, "the join token is ignored: it is for another cluster than this node is in, or for another CA"), nil
	}
	return d, nil
}

// reapply asks for a member's papers again. The token may be an old one, so a failure must not keep the node from starting.
func reapply(ctx context.Context, config Config, d dossier, token pki.Token, warning string) dossier {
	ctx, cancel := context.WithTimeout(ctx, 4*d.timing().Request())
	defer cancel()
	renewed, err := apply(ctx, config, d, token)
	if err != nil {
		config.Log.Warn(warning, "error", err)
		return d
	}
	return renewed
}

func readToken(config Config) (pki.Token, error) {
	text, err := config.Token()
	if err != nil {
		return pki.Token{}, err
	}
	return pki.ParseToken(text)
}

func (c Config) application(d dossier) (application desk.Application, err error) {
	application = desk.Application{Name: c.Name, Labels: c.Labels, Address: d.Address, Returning: d.isMember()}
	if application.Key, err = d.Key.Public(); err != nil {
		return application, err
	}
	return application, registry.Check(application)
}

// found makes a store with one voter. Until the dossier is saved, a crash leaves nothing that the next start would use.
func found(ctx context.Context, config Config, at place) (d dossier, err error) {
	if at.Listen == "" {
		return d, errors.New("--cluster-init needs --listen HOST:PORT")
	}
	now := time.Now()
	if err := pki.CheckClock(now); err != nil {
		return d, fmt.Errorf("cannot found a cluster: %w", err)
	}
	authority, err := pki.NewAuthority(now)
	if err != nil {
		return d, err
	}
	return foundWith(ctx, config, at, authority)
}

func foundWith(ctx context.Context, config Config, at place, authority pki.Authority) (d dossier, err error) {
	d = dossier{Key: pki.NewKey(), place: at}
	application, err := config.application(d)
	if err != nil {
		return d, err
	}
	d.Charter.Trust = []string{authority.Certificate}
	d.Charter.Directory.Peers = []store.Peer{{Name: config.Name, Address: at.Address, Role: fleet.Voter}}
	if d.Charter.Settings, err = registry.Amend(registry.Defaults(), config.Settings); err != nil {
		return d, err
	}
	d.Node = store.Node{
		Name: config.Name, Serial: 1, Role: fleet.Voter, Labels: config.Labels, Address: at.Address,
		Key: pki.Fingerprint(application.Key), RaftID: voter.FounderID(config.Name, at.Address, d.papers(), d.Epoch),
	}
	if d.Certificate, err = authority.Issue(config.Name, application.Key, d.Node.RaftID, time.Now()); err != nil {
		return d, err
	}
	if err = seed(ctx, config, d, authority); err == nil {
		err = homeIn(config.StateDir).install(d)
	}
	if err != nil {
		return d, fmt.Errorf("cannot found a cluster: %w", err)
	}
	config.Log.Info("founded a cluster", "address", at.Address)
	return d, nil
}

// seed makes the first store in the scratch folder, so that half of one is never taken for data to keep.
func seed(ctx context.Context, config Config, d dossier, authority pki.Authority) error {
	var credentials pki.Credentials
	if err := credentials.Set(d.papers()); err != nil {
		return err
	}
	setup := d.voterConfig(config, &credentials)
	setup.Founding, setup.Dir = true, homeIn(config.StateDir).scratch()
	server, err := voter.Start(ctx, setup)
	if err != nil {
		return err
	}
	defer server.Stop()
	select {
	case <-server.Etcd().ReadyNotify():
		return registry.Found(ctx, server.KV(), authority, d.Charter, d.Node)
	case <-server.Done():
		return server.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}
