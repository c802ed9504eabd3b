package watch

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"tend/resource"
)

// churn makes random changes among so few names that they often collide.
type churn struct {
	*rig
	random *rand.Rand
}

// depth keeps links that are moved upwards from leading out of the test's folder.
const depth = "1/2/3/4/5/6/7/8"

func (c churn) name() string {
	parts := make([]string, 1+c.random.IntN(3))
	for i := range parts {
		parts[i] = string(rune('a' + c.random.IntN(3)))
	}
	return path.Join(parts...)
}

func (c churn) watch() resource.Watch {
	return resource.Watch{Path: path.Join(depth, c.name()), Scope: resource.Scope(c.random.IntN(3)), Follow: c.random.IntN(2) == 0}
}

// change often fails, as when a parent is missing. That is one more case.
func (c churn) change() {
	one, other := c.path(path.Join(depth, c.name())), c.path(path.Join(depth, c.name()))
	switch c.random.IntN(10) {
	case 0, 1:
		_ = os.MkdirAll(one, 0o755)
	case 2:
		_ = os.WriteFile(one, []byte(strconv.Itoa(c.random.Int())), 0o755)
	case 3:
		_ = os.RemoveAll(one)
	case 4:
		_ = unix.Rename(one, other)
	case 5:
		_ = unix.Renameat2(unix.AT_FDCWD, one, unix.AT_FDCWD, other, unix.RENAME_EXCHANGE)
	case 6:
		_ = os.Chmod(one, 0o700|os.FileMode(c.random.IntN(0o100)))
	case 7:
		_ = os.Remove(one)
		_ = os.Symlink(other, one)
	case 8:
		_ = os.Symlink(strings.Repeat("../", c.random.IntN(2))+c.name(), one)
	case 9:
		_ = os.RemoveAll(one)
		_ = os.Mkdir(one, 0o755)
	}
}

func runChurn(t *testing.T, seeds, rounds int) {
	for seed := range uint64(seeds) {
		c := churn{newRig(t), rand.New(rand.NewPCG(seed, 1))}
		must(t, os.MkdirAll(c.path(depth), 0o755))
		viewers := make([]*viewer, 2+c.random.IntN(20))
		for i := range viewers {
			viewers[i] = c.view(c.watch())
		}
		for round := range rounds {
			for range 1 + c.random.IntN(12) {
				c.change()
			}
			// Subscribers come and go while events are still on their way.
			i := c.random.IntN(len(viewers))
			viewers[i].Close()
			viewers[i] = c.view(c.watch())
			for _, v := range viewers {
				c.await(fmt.Sprintf("%+v (seed %d, round %d)", v.watch, seed, round), v.isCurrent)
			}
		}
		for _, v := range viewers {
			v.Close()
		}
		c.awaitEmpty()
		c.Close()
	}
}

func TestEveryChangeReachesItsSubscribers(t *testing.T) { runChurn(t, 10, 100) }
