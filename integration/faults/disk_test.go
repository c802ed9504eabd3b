package faults

import (
	"fmt"
	"os"
	"testing"

	"tend/integration/internal/rig"
	"tend/internal/testkit/scarcity"
	"tend/internal/testkit/testns"
)

// diskFault is something that befalls a mount.
type diskFault struct {
	name, says string
	// begin gives the way to end it.
	begin func(h *host, mount string) (end func())
}

func diskFaults() []diskFault {
	return []diskFault{
		{"blocks", "no space left on device", func(h *host, mount string) func() { return scarcity.Fill(h, h.path(mount)) }},
		{"inodes", "no space left on device", func(h *host, mount string) func() {
			h.must(os.Mkdir(h.path(mount+"/filler"), 0o700))
			for i := 0; os.WriteFile(h.path(fmt.Sprint(mount, "/filler/", i)), nil, 0o600) == nil; {
				i++
			}
			return func() { h.must(os.RemoveAll(h.path(mount + "/filler"))) }
		}},
		{"read-only", "read-only file system", func(h *host, mount string) func() { return scarcity.ReadOnly(h, h.path(mount)) }},
	}
}

// onEachDiskFault runs a test for each, on a host that has a small disk of its own at mount.
func onEachDiskFault(t *testing.T, mount string, test func(*host, diskFault)) {
	t.Helper()
	for _, fault := range diskFaults() {
		t.Run(fault.name, func(t *testing.T) {
			t.Parallel()
			if !testns.Mount(t) {
				return
			}
			h := newHost(t)
			scarcity.Disk(t, h.path(mount), "size=2m,nr_inodes=64")
			test(h, fault)
		})
	}
}

func TestADiskUnderManagedFiles(t *testing.T) {
	t.Parallel()
	onEachDiskFault(t, "disk", func(h *host, fault diskFault) {
		version := func(text string) {
			h.program(fmt.Sprintf(`for name in ["disk/file", "elsewhere"] { file "${root}/${name}" { content = %[1]q } }
				line "l" { path = "${root}/disk/edited", text = %[1]q, match = "^v", create = true }`, text))
		}
		version("v1")
		h.start()
		end := fault.begin(h, "disk")
		version("v2")
		h.awaitReported(`disk/file"]`, `line["l"]`, fault.says)
		h.expectRepair("elsewhere", "v2")
		h.must(rig.HasContent(h.path("disk/file"), "v1"))
		h.must(rig.HasContent(h.path("disk/edited"), "v1\n"))

		end()
		h.awaitWell()
		h.must(rig.HasContent(h.path("disk/file"), "v2"))
		if left, _ := os.ReadDir(h.path("disk")); len(left) != 2 {
			h.Errorf("left on the disk: %v", left)
		}
		h.stop()
	})
}

// owing has a file whose change must first be recorded, in one batch with one that needs no record.
func owing(text string) string {
	return fmt.Sprintf(`file "${root}/plain" { content = %[1]q }
		file "${root}/config" { content = %[1]q, notify = @exec["restart"] }
		exec "restart" { run = "cp ${root}/config ${root}/running", refresh_only = true }`, text)
}

func TestADiskUnderTheStateFolderOfADaemonThatRuns(t *testing.T) {
	t.Parallel()
	onEachDiskFault(t, "state", func(h *host, fault diskFault) {
		// So far nothing has needed the database.
		h.program(bystander)
		h.start()
		end := fault.begin(h, "state")
		h.program(owing("v1"))
		h.awaitReported("cannot save state", fault.says)
		h.expectRepair("plain", "v1")
		if _, err := os.Stat(h.path("config")); err == nil {
			h.Fatal("a change was made whose refresh a crash would have lost")
		}

		end()
		h.awaitContent("running", "v1")
		h.awaitLog("state is saved again")
		h.awaitWell()
		h.must(holdsAll(h.tend("history"), []string{"plain", "restart"}))
		h.stop()
	})
}

func TestAHoldStopsNoRepairWhileTheStateCannotBeSaved(t *testing.T) {
	t.Parallel()
	onEachDiskFault(t, "state", func(h *host, fault diskFault) {
		program := bystander + `file "${root}/undoable" { content = "ours", on_remove = "undo" }` + "\n"
		h.write("undoable", "theirs")
		h.program(program)
		h.start()
		end := fault.begin(h, "state")
		h.program(program + `file "${root}/password" { content = secret.password("db") }`)
		h.awaitLog("statement held", fault.says)
		h.expectRepair("bystander", "b")
		// Its way back is on the disk already.
		h.expectRepair("undoable", "ours")

		end()
		h.awaitWell()
		h.stop()
	})
}

func TestADiskUnderTheStateFolderAtAStart(t *testing.T) {
	t.Parallel()
	onEachDiskFault(t, "state", func(h *host, fault diskFault) {
		undoable := `file "${root}/undoable" { content = "ours", on_remove = "undo" }` + "\n"
		h.write("undoable", "theirs")
		h.program(undoable + owing("v1"))
		h.start()
		h.stop()

		end := fault.begin(h, "state")
		h.program(undoable + owing("v2"))
		h.launch()
		h.expectRepair("plain", "v2")
		h.expectRepair("undoable", "ours")
		if fault.name != "blocks" {
			h.awaitLog("cannot open the control socket")
			h.awaitStatus("read-only or out of inodes")
		}

		end()
		h.awaitContent("running", "v2")
		h.program(owing("v2"))
		h.awaitContent("undoable", "theirs")
		h.awaitWell()
		h.stop()
	})
}
