package facts

import (
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"tend/internal/model/types"
	"tend/internal/model/value"
)

// LoadType is the type of what Load gives.
func LoadType() *types.Type { return types.Record(fields(types.Float, "one", "five", "fifteen")...) }

// Load reads the load averages.
func Load() (value.Value, error) {
	text, err := readKernel("/proc/loadavg")
	if err != nil {
		return value.Value{}, err
	}
	var one, five, fifteen float64
	if _, err := fmt.Sscan(text, &one, &five, &fifteen); err != nil {
		return value.Value{}, fmt.Errorf("read /proc/loadavg: %w", err)
	}
	return value.Record(value.Field("one", value.Float(one)), value.Field("five", value.Float(five)),
		value.Field("fifteen", value.Float(fifteen))), nil
}

// MemoryType is the type of what Memory gives.
func MemoryType() *types.Type {
	return types.Record(slices.Concat(fields(types.Int, "total", "used", "available", "swap_total", "swap_used"),
		fields(types.Float, "used_percent"))...)
}

// Memory reads how much memory is in use.
func Memory() (value.Value, error) {
	sizes, err := memoryInfo()
	total, available := sizes["MemTotal"], sizes["MemAvailable"]
	return value.Record(intField("total", total), intField("used", total-available), intField("available", available),
		intField("swap_total", sizes["SwapTotal"]), intField("swap_used", sizes["SwapTotal"]-sizes["SwapFree"]),
		percentField("used_percent", float64(total-available), float64(total))), err
}

// memoryInfo gives the sizes in /proc/meminfo, in bytes.
func memoryInfo() (map[string]int64, error) {
	text, err := readKernel("/proc/meminfo")
	return parseMemoryInfo(text), err
}

func parseMemoryInfo(text string) map[string]int64 {
	sizes := map[string]int64{}
	for line := range strings.Lines(text) {
		name, size, _ := strings.Cut(line, ":")
		if kilobytes, err := strconv.ParseUint(strings.Trim(size, " kB\n"), 10, 63-10); err == nil {
			sizes[name] = int64(kilobytes << 10)
		}
	}
	return sizes
}

// DiskType is the type of what Disk gives.
func DiskType() *types.Type {
	return types.Record(slices.Concat(fields(types.Int, "total", "used", "available"),
		fields(types.Float, "used_percent", "inodes_used_percent"))...)
}

// Disk reads how full the filesystem that holds path is. Like df, it leaves
// the blocks that are reserved for root out of the percentage.
func Disk(path string) (value.Value, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(path, &stat); err != nil {
		return value.Value{}, &fs.PathError{Op: "measure", Path: path, Err: err}
	}
	block, used := uint64(stat.Frsize), stat.Blocks-stat.Bfree
	return value.Record(intField("total", stat.Blocks*block), intField("used", used*block), intField("available", stat.Bavail*block),
		percentField("used_percent", float64(used), float64(used+stat.Bavail)),
		percentField("inodes_used_percent", float64(stat.Files)-float64(stat.Ffree), float64(stat.Files))), nil
}

// percentField rounds to a tenth, so that small changes wake nothing.
func percentField(name string, part, whole float64) value.Entry {
	if whole == 0 {
		return value.Field(name, value.Float(0))
	}
	return value.Field(name, value.Float(math.Round(1000*part/whole)/10))
}
