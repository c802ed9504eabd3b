//go:build system

package console

import (
	"bytes"
	"fmt"
	"image/png"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"tend/integration/internal/rig"
	"tend/internal/model/report"
	"tend/internal/observe/feeds/feedtest"
	"tend/internal/observe/history"
)

// tuning edits the file in place, with the shell's own commands, so that the script itself is the writer.
const tuning = `printf 'worker_connections 4096;\nclient_max_body_size 2g;\nkeepalive_timeout 30s;\n' 1<>` + limits

func TestRepairReachesHistoryConsoleAndSplunk(t *testing.T) {
	t.Parallel()
	const removed, restored, writer = "-client_max_body_size 2g;", "+client_max_body_size 8m;", "tune-uploads"
	splunk := feedtest.NewHEC(t, feedtest.HECOptions{TLS: true})
	nodes := cluster(t, 3, splunk.Flags(), "db1", "web1", "web2")
	voter, edited := nodes[0], nodes[2]
	voter.deploy(shop(t), "--yes")
	splunk.AwaitEvent(func(event feedtest.Event) bool {
		return event.Node == edited.name && event.Resource.Name == "/srv/current"
	})
	page := admin(t, voter)
	page.click("td a", edited.name)
	page.see(".event", limits)
	page.see(".pulse", "Live")

	splunk.Down()
	pid := edited.script(writer, tuning)
	isRepair := func(event history.Event) bool {
		return event.Node == edited.name && event.Resource.Name == limits && event.Outcome == report.Repaired && event.Cause == "drift" &&
			len(event.Changes) == 1 && strings.Contains(event.Changes[0].Diff, removed+"\n"+restored) &&
			event.Writer != nil && event.Writer.PID == pid && event.Writer.User == "root" && strings.Contains(event.Writer.Command, writer)
	}

	page.see(".event del", removed)
	page.see(".event ins", restored)
	page.see(".event .writer", fmt.Sprintf("Written by %s as root", writer))
	page.see(".event .writer", fmt.Sprint("pid ", pid))
	page.see(".box.marked", limits)
	check(t, rig.HasContent(edited.path(limits), limitsText))

	for _, text := range []string{edited.tend("history", "file", limits), voter.tend("history", "--node", edited.name, "file", limits)} {
		for _, part := range []string{removed, restored, writer} {
			if !strings.Contains(text, part) {
				t.Errorf("tend history does not have %q:\n%s", part, text)
			}
		}
	}
	stored, err := ask[history.Page](edited, "history")
	if err != nil || !slices.ContainsFunc(stored.Events, isRepair) {
		t.Errorf("the history has %+v: %v", stored, err)
	}

	feedtest.Await(t, "an attempt that fails", func() bool { return bytes.Contains(splunk.Traffic(), []byte(writer)) })
	isSent := func(event feedtest.Event) bool { return isRepair(event.Event) }
	if slices.ContainsFunc(splunk.Events(), isSent) {
		t.Fatal("the receiver took the event while it was down")
	}
	splunk.Up()
	splunk.AwaitEvent(isSent)

	if *update {
		page.illustrate()
	}
}

// illustrate takes the README's picture, once the feed has recovered.
func (t *tab) illustrate() {
	t.seeNo(".notice", "")
	t.click(".box", limits)
	t.do(chromedp.MouseClickXY(width/2, 90))
	t.see(".box.selected", limits)
	picture, err := chromedp.Run(t.ctx, chromedp.CaptureScreenshot())
	check(t, err)
	decoded, err := png.Decode(bytes.NewReader(picture))
	check(t, err)
	var smaller bytes.Buffer
	check(t, (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&smaller, decoded))
	check(t, os.WriteFile("../../docs/console.png", smaller.Bytes(), 0o644))
}
