package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"tend/internal/host/netlink/rtnl"
	"tend/internal/resources/network/internal/prior"
	"tend/resource"
)

// priorLink holds, of a link as it was, only what some spec has managed.
type priorLink struct {
	// Existed is clear for a link that tend was to create, as a Type.
	Existed bool    `json:"existed"`
	Type    string  `json:"type,omitempty"`
	Peer    string  `json:"peer,omitempty"`
	Parent  string  `json:"parent,omitempty"`
	ID      *int    `json:"id,omitempty"`
	Local   string  `json:"local,omitempty"`
	Remote  string  `json:"remote,omitempty"`
	Port    *int    `json:"port,omitempty"`
	Up      *bool   `json:"up,omitempty"`
	MTU     *int    `json:"mtu,omitempty"`
	MAC     string  `json:"mac,omitempty"`
	Master  *string `json:"master,omitempty"`
}

func (s *interfaceSpec) Capture(_ context.Context, _ *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	entries, err := prior.Decode[priorLink](earlier)
	if err != nil {
		return nil, err
	}
	was := priorLink{Existed: true}
	if len(entries) > 0 {
		was = entries[0]
	}
	link, err := s.kernel.Link(s.Name)
	switch gone := errors.Is(err, rtnl.ErrNoLink); {
	case !was.Existed || gone && len(entries) > 0:
		was.Type = cmp.Or(was.Type, s.Type)
	case gone && (s.Type != "" || s.State == absent):
		was = priorLink{Type: s.Type}
	case err != nil:
		return nil, lacking(err)
	default:
		if err := s.record(&was, link); err != nil {
			return nil, err
		}
	}
	return prior.Encode(was)
}

// record adds what the spec manages and was does not cover yet.
func (s *interfaceSpec) record(was *priorLink, link rtnl.Link) error {
	master, masterErr := s.kernel.Name(link.Master)
	parent, parentErr := s.kernel.Name(link.Parent)
	peer, peerErr := s.kernel.Name(link.PeerIndex)
	removes := s.State == absent && link.Type != ""
	if removes && !slices.Contains([]string{"bridge", "veth", "vxlan", "vlan", "dummy"}, link.Type) {
		return fmt.Errorf("tend could not create a %s link again", link.Type)
	}
	if was.Type == "" && (removes || s.Type != "" && s.Type == link.Type) {
		was.Type, was.Peer, was.Parent, was.ID, was.Port = link.Type, peer, parent, &link.ID, &link.Port
		was.Local, was.Remote = spell(link.Local), spell(link.Remote)
	}
	if removes || s.Up != nil {
		was.Up = cmp.Or(was.Up, new(link.Up()))
	}
	if removes || s.MTU != nil {
		was.MTU = cmp.Or(was.MTU, &link.MTU)
	}
	if removes || s.MAC != "" {
		was.MAC = cmp.Or(was.MAC, link.MAC.String())
	}
	if removes || s.Master != nil {
		was.Master = cmp.Or(was.Master, &master)
	}
	return errors.Join(masterErr, parentErr, peerErr)
}

func (s *interfaceSpec) Undo(ctx context.Context, env *resource.Env, record resource.Prior) (resource.Plan, error) {
	return prior.Restore(record, func(was priorLink) (resource.Plan, error) {
		link, err := s.kernel.Link(s.Name)
		switch gone := errors.Is(err, rtnl.ErrNoLink); {
		case gone && (!was.Existed || was.Type == ""):
			return resource.Plan{}, nil
		case err != nil && !gone:
			return resource.Plan{}, err
		case !was.Existed && (was.Type == "" || was.Type != link.Type):
			return resource.Plan{}, nil // Someone else made this one.
		case !was.Existed:
			return s.planRemoval(link)
		}
		former := &interfaceSpec{
			Name: s.Name, State: present, Type: was.Type, Up: was.Up, MTU: was.MTU, MAC: was.MAC, Master: was.Master,
			Peer: was.Peer, Parent: was.Parent, ID: was.ID, Local: was.Local, Remote: was.Remote, Port: was.Port, kernel: s.kernel,
		}
		return former.Check(ctx, env)
	})
}
