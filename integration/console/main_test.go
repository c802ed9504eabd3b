//go:build system

// Package console tries the web console in Chromium, against real daemons.
package console

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/vishvananda/netlink"

	"tend/integration/internal/rig"
)

const isolated = "TEND_TEST_ISOLATED"

var (
	update   = flag.Bool("update", false, "rewrite docs/console.png")
	pictures = flag.String("pictures", "", "save pictures of the pages, in both themes and on a narrow screen, in this `folder`")

	// binary is the tend under test.
	binary string
	// browser gives the one Chromium that all tests share.
	browser = sync.OnceValues(startBrowser)
	// closeBrowser is replaced once there is one.
	closeBrowser = func() {}
)

// TestMain runs the tests in a network namespace with only loopback, so that Chromium can reach nothing else.
func TestMain(m *testing.M) {
	if os.Getenv(isolated) == "" {
		exitOn(isolate())
		return
	}
	exitOn(raiseLoopback())
	// The tests mostly wait. The command line is parsed later, and can say otherwise.
	exitOn(flag.Set("test.parallel", "5"))
	defer func() { closeBrowser() }()
	rig.Main(m, &binary, false)
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func isolate() error {
	// A failed run exits without its cleanups, so its temporary files are kept together.
	scratch, err := os.MkdirTemp("", "tend-")
	if err != nil {
		return err
	}
	child := exec.Command("/proc/self/exe", os.Args[1:]...)
	child.Env, child.Stdout, child.Stderr = append(os.Environ(), isolated+"=1", "TMPDIR="+scratch), os.Stdout, os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	return errors.Join(child.Run(), os.RemoveAll(scratch))
}

func raiseLoopback() error {
	links, err := netlink.LinkList()
	if err != nil {
		return err
	}
	for _, link := range links {
		if link.Attrs().Name == "lo" {
			return netlink.LinkSetUp(link)
		}
	}
	return errors.New("there is no loopback")
}

func startBrowser() (context.Context, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	// The defaults have --disable-background-networking, and --no-sandbox only for root.
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.IgnoreCertErrors, chromedp.WSURLReadTimeout(rig.Patience),
		chromedp.Env("HOME="+os.TempDir()), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	closeBrowser = func() {
		cancel()
		release()
	}
	return ctx, chromedp.Do(ctx)
}
