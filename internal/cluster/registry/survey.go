package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"tend/internal/cluster/archive"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// Survey is the cluster's own records, as an archive has them.
type Survey struct {
	archive.Header
	Authority    pki.Authority
	Charter      store.Charter
	nodes        []store.Node
	serial       int32
	keys, tokens int
}

// SurveyOf reads an archive to its end, and so checks it.
func SurveyOf(reader *archive.Reader) (*Survey, error) {
	s := &Survey{Header: reader.Header}
	var fault error
	for entry, err := range reader.Entries() {
		if err != nil {
			return nil, err
		}
		if s.keys++; s.take(entry) != nil {
			fault = fmt.Errorf("the backup's record %.200q cannot be read", entry.Key)
		}
	}
	if fault == nil && (s.Authority.Key == "" || len(s.Charter.Trust) == 0 || s.serial == 0) {
		fault = errors.New("the backup holds no cluster that this tend knows how to read")
	}
	return s, fault
}

func (s *Survey) take(entry archive.Entry) error {
	switch {
	case entry.Key == store.AuthorityKey:
		return json.Unmarshal(entry.Value, &s.Authority)
	case entry.Key == serialKey:
		return json.Unmarshal(entry.Value, &s.serial)
	case strings.HasPrefix(entry.Key, tokensPrefix):
		s.tokens++
	case strings.HasPrefix(entry.Key, store.NodesPrefix):
		s.nodes = append(s.nodes, store.Node{})
		return json.Unmarshal(entry.Value, &s.nodes[len(s.nodes)-1])
	}
	return s.Charter.Take(entry.Key, entry.Value)
}

// Contents describes the archive to an operator.
func (s *Survey) Contents() fleet.Contents {
	contents := fleet.Contents{Taken: s.Taken, Node: s.Node, Revision: s.Revision, Stale: s.Stale, Keys: s.keys, Tokens: s.tokens}
	for _, node := range s.nodes {
		contents.Members = append(contents.Members, node.Name)
	}
	return contents
}

// Record gives a member's record, or a new one if there is none of that name.
func (s *Survey) Record(name string) store.Node {
	if i := slices.IndexFunc(s.nodes, func(node store.Node) bool { return node.Name == name }); i >= 0 {
		return s.nodes[i]
	}
	return store.Node{Name: name, Serial: s.serial + 1}
}

// ReplaceExpiredCA lets a backup be restored however old it is. Nothing is lost, since no certificate or token outlasts its CA.
func (s *Survey) ReplaceExpiredCA(now time.Time) (err error) {
	if s.Authority.HasExpired(now) {
		s.Authority, err = pki.NewAuthority(now)
		s.Charter.Trust, s.Charter.Rotation = []string{s.Authority.Certificate}, store.Rotation{}
	}
	return err
}

// Refound gives the archive's entries as a new epoch has them: the founder is the only voter, and nobody is alive or leads.
func (s *Survey) Refound(entries archive.Entries, epoch store.Epoch, charter store.Charter, founder store.Node) archive.Entries {
	records := map[string]any{
		store.EpochKey: epoch, store.DirectoryKey: charter.Directory, store.RotationKey: charter.Rotation, serialKey: max(s.serial, founder.Serial),
		store.AuthorityKey: s.Authority, store.TrustKey: charter.Trust,
	}
	for _, node := range s.nodes {
		node.Role, node.RaftID, node.Unfit = fleet.Client, 0, 0
		records[store.NodeKey(node.Name)] = node
	}
	records[store.NodeKey(founder.Name)] = founder
	return func(yield func(archive.Entry, error) bool) {
		for entry, err := range entries {
			if _, replaced := records[entry.Key]; !replaced && !isPassing(entry) && !yield(entry, err) {
				return
			}
		}
		for _, key := range slices.Sorted(maps.Keys(records)) {
			value, err := json.Marshal(records[key])
			if !yield(archive.Entry{Key: key, Value: value}, err) {
				return
			}
		}
	}
}

// isPassing tells what only a running process can claim: its sign of life, a seat, or a place in the queue for a lock.
func isPassing(entry archive.Entry) bool {
	own, _ := store.ParseOwn(entry.Key)
	return entry.Lease != 0 && slices.Contains([]string{store.AliveClass, store.SeatClass, store.LockClass}, own.Class)
}
