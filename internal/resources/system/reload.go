package system

import (
	"context"
	"sync"
	"sync/atomic"

	"tend/resource"
)

// unitReloader has systemd read /etc/fstab again. Until it does, it keeps the
// units of the old entries, and would mount an old device or unmount a new one.
type unitReloader struct {
	mutex sync.Mutex
	// begun numbers the reloads, and done is the latest to have succeeded.
	begun atomic.Uint64
	done  uint64
}

// after extends a plan for /etc/fstab. A reload that fails is only a warning,
// since the mount and its entry are right, and the next boot reads the file anyway.
func (r *unitReloader) after(env *resource.Env, plan resource.Plan) resource.Plan {
	write := inOrder(plan).Apply
	plan.Step, plan.Apply = nil, func(ctx context.Context) error {
		if err := write(ctx); err != nil {
			return err
		}
		if err := r.reload(ctx); err != nil {
			env.Log.Warn("systemd has not read the new /etc/fstab; run systemctl daemon-reload", "error", err)
		}
		return nil
	}
	return plan
}

// reload does nothing where systemd is not running. Those who ask while one is under way share the next.
func (r *unitReloader) reload(ctx context.Context) error {
	if isMissing("/run/systemd/system") {
		return nil
	}
	asked := r.begun.Load()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.done > asked {
		return nil
	}
	number := r.begun.Add(1)
	err := run(ctx, "systemctl", "daemon-reload")
	if err == nil {
		r.done = number
	}
	return err
}
