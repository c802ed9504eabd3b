// Floor carries a file from one process to another through a bare etcd of three
// members, with no TLS, guard, language or engine: the least that an export could cost.
//
//	floor MEMBER FOLDER ADDRESS ADDRESS ADDRESS
//
// Member 0 leads raft. Member 1 puts what is written to FOLDER/in/value, and member 2 writes it durably to FOLDER/out/value.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"github.com/fsnotify/fsnotify"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.uber.org/zap"

	"tend/internal/host/durable"
)

const key = "value"

func main() {
	fmt.Fprintln(os.Stderr, "floor:", run(os.Args[1:]))
	os.Exit(1)
}

func run(args []string) error {
	if len(args) != 5 {
		return errors.New("usage: floor MEMBER FOLDER ADDRESS ADDRESS ADDRESS")
	}
	member, folder := args[0], args[1]
	etcd, err := embed.StartEtcd(configure(member, folder, args[2:]))
	if err != nil {
		return err
	}
	<-etcd.Server.ReadyNotify()
	switch client := v3client.New(etcd.Server); member {
	case "1":
		return export(client, filepath.Join(folder, "in", key))
	case "2":
		return collect(client, filepath.Join(folder, "out", key))
	}
	return <-etcd.Err()
}

func configure(member, folder string, addresses []string) *embed.Config {
	config := embed.NewConfig()
	config.Name, config.Dir, config.InitialCluster = member, filepath.Join(folder, "member"+member), ""
	config.ListenClientUrls, config.AdvertiseClientUrls, config.EnableGRPCGateway = nil, nil, false
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	// The others are so slow to stand that member 0 wins, as a cluster's founder does.
	config.TickMs, config.ElectionMs, config.InitialElectionTickAdvance = 50, 20_000, false
	if member == "0" {
		config.ElectionMs = 500
	}
	for i, address := range addresses {
		peer := url.URL{Scheme: "http", Host: address}
		if config.InitialCluster += fmt.Sprintf(",%d=%s", i, &peer); strconv.Itoa(i) == member {
			config.ListenPeerUrls, config.AdvertisePeerUrls = []url.URL{peer}, []url.URL{peer}
		}
	}
	config.InitialCluster = config.InitialCluster[1:]
	return config
}

func export(client *clientv3.Client, path string) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	if err := watcher.Add(filepath.Dir(path)); err != nil {
		return err
	}
	for last := ""; ; <-watcher.Events {
		// An empty file is one that is being written.
		if text, _ := os.ReadFile(path); len(text) > 0 && string(text) != last {
			last = string(text)
			if _, err := client.Put(context.Background(), key, last); err != nil {
				return err
			}
		}
	}
}

func collect(client *clientv3.Client, path string) error {
	for response := range client.Watch(context.Background(), key, clientv3.WithRev(1)) {
		for _, event := range response.Events {
			if err := durable.Write(path, event.Kv.Value, 0o644); err != nil {
				return err
			}
		}
	}
	return errors.New("the watch has ended")
}
