package seats

import (
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/cluster/store"
)

// instant is a time since the machine booted. Zero is unset.
type instant = time.Duration

// sinceBoot counts the time that the machine was suspended, which Go's own monotonic clock does not.
func sinceBoot() instant {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &now); err != nil {
		panic("the kernel has no boot clock: " + err.Error())
	}
	return time.Duration(now.Nano())
}

// pace has the intervals of a lease.
type pace struct {
	// ttl is whole seconds. It lets a leader sit out the election of a new raft leader, which half as much would not.
	ttl time.Duration
	// proof is how long after it was sent a renewal proves a seat. The rest of ttl is for withdrawing.
	proof time.Duration
	// brisk is the interval between the renewals of a leader, or of a node in trouble, and calm that of the others.
	brisk, calm time.Duration
	// slack allows for clocks that run at different rates.
	slack time.Duration
}

func paceOf(timing store.Timing) pace {
	ttl := (4*timing.Election() + time.Second - 1).Truncate(time.Second)
	return pace{ttl: ttl, proof: ttl - ttl/8, brisk: ttl / 10, calm: ttl / 4, slack: timing.Heartbeat}
}
