package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"tend/internal/cluster"
	"tend/internal/model/fleet"
)

// settingFlags hold for a whole cluster.
type settingFlags struct {
	Voters        *int           `group:"Cluster" placeholder:"N" help:"How many nodes vote: 1, 3, 5 or 7. Default: 3."`
	VoterGrace    fleet.Duration `group:"Cluster" placeholder:"DURATION" help:"How long a voter may be dead before it is replaced, or never. Default: 5m."`
	ExportGrace   fleet.Duration `group:"Cluster" placeholder:"DURATION" help:"How long exports outlast their node, or never. Default: 1h."`
	Heartbeat     fleet.Duration `group:"Cluster" placeholder:"DURATION" help:"Raft's heartbeat, which all other intervals follow. Make it the round-trip time of a wide-area link. Default: 50ms."`
	SnapshotEvery fleet.Duration `group:"Cluster" placeholder:"DURATION" help:"How often each voter takes a snapshot, or never. Default: 24h."`
	SnapshotsKept *int           `group:"Cluster" placeholder:"N" help:"How many snapshots each voter keeps. Default: 7."`
}

func (f *settingFlags) settings() (fleet.Settings, error) {
	settings := fleet.Settings{VoterGrace: f.VoterGrace, ExportGrace: f.ExportGrace, Heartbeat: f.Heartbeat, SnapshotEvery: f.SnapshotEvery}
	if f.SnapshotsKept != nil {
		if settings.SnapshotsKept = *f.SnapshotsKept; settings.SnapshotsKept < 1 {
			return settings, errors.New("--snapshots-kept must be at least 1; to take none, use --snapshot-every never")
		}
	}
	if f.Voters != nil {
		if settings.Voters = *f.Voters; settings.Voters == 0 {
			return settings, errors.New("--voters must be 1, 3, 5 or 7")
		}
	}
	return settings, nil
}

// memberFlags make a daemon a member of a cluster.
type memberFlags struct {
	ClusterInit bool    `group:"Cluster" help:"Found a cluster, unless this node is in one."`
	Join        *string `group:"Cluster" xor:"token" placeholder:"TOKEN" help:"Join a cluster, unless this node is in one."`
	JoinFile    string  `group:"Cluster" xor:"token" placeholder:"FILE" help:"Like --join, with the token in a file, where other users cannot see it."`
	Listen      string  `group:"Cluster" placeholder:"HOST:PORT" help:"Where to serve when this node votes. It also uses the next two ports: for raft, and for the API. Without it, the node never votes."`
	Advertise   string  `group:"Cluster" placeholder:"HOST:PORT" help:"How other nodes reach --listen, if not at that address."`
	APICert     string  `group:"Cluster" name:"api-cert" and:"api" type:"path" placeholder:"FILE" help:"A certificate of your own for the API, as webhooks from hosted services need. It is shown for the names that it has."`
	APIKey      string  `group:"Cluster" name:"api-key" and:"api" type:"path" placeholder:"FILE" help:"The key of --api-cert."`
	settingFlags
	Etcd     []string `group:"Cluster" placeholder:"URL" help:"Use an external etcd, at these endpoints."`
	EtcdCA   string   `group:"Cluster" name:"etcd-ca" placeholder:"FILE" help:"The CA of the external etcd. Default: the system's."`
	EtcdCert string   `group:"Cluster" and:"pair" placeholder:"FILE" help:"This node's certificate for the external etcd."`
	EtcdKey  string   `group:"Cluster" and:"pair" placeholder:"FILE" help:"The key of --etcd-cert."`
}

func (f *memberFlags) clusterConfig() (config cluster.Config, err error) {
	config = cluster.Config{
		Init: f.ClusterInit, Listen: f.Listen, Advertise: f.Advertise,
		External: cluster.External{Endpoints: f.Etcd, CA: f.EtcdCA, Certificate: f.EtcdCert, Key: f.EtcdKey},
	}
	switch {
	case len(f.Etcd) == 0 && f.EtcdCA+f.EtcdCert != "":
		return config, errors.New("--etcd-ca, --etcd-cert and --etcd-key need --etcd")
	case len(f.Etcd) > 0 && (f.Listen+f.Advertise+f.JoinFile != "" || f.Join != nil || f.ClusterInit):
		return config, errors.New("a node of an external etcd opens no port and needs no token, so --etcd takes no --cluster-init, --join, --listen or --advertise")
	case f.Join != nil:
		config.Token = func() (string, error) { return *f.Join, nil }
	case f.JoinFile != "":
		config.Token = func() (string, error) {
			text, err := os.ReadFile(f.JoinFile)
			if err != nil {
				return "", fmt.Errorf("--join-file: %w", err)
			}
			return string(text), nil
		}
	}
	for _, path := range []*string{&config.External.CA, &config.External.Certificate, &config.External.Key} {
		if *path != "" {
			if *path, err = filepath.Abs(*path); err != nil {
				return config, err
			}
		}
	}
	config.Settings, err = f.settings()
	return config, err
}
