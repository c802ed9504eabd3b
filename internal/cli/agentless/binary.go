package agentless

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
)

// executable is a tend binary for hosts of one architecture.
type executable struct {
	architecture string
	content      []byte
	hash         func() string
	// packed is made when the first host lacks the binary.
	packed func() ([]byte, error)
}

func loadExecutable(path string) (*executable, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	e := &executable{architecture: architectureOfELF(content), content: content}
	if e.architecture == "" {
		return nil, fmt.Errorf("%s is not a Linux binary of a known architecture", path)
	}
	// Whatever is sent is run, often as root.
	if !bytes.Contains(content, []byte(marker)) {
		return nil, fmt.Errorf("%s is not tend; --ssh-binary takes the bin/tend of a release's archive", path)
	}
	e.hash = sync.OnceValue(func() string {
		sum := sha256.Sum256(content)
		return hex.EncodeToString(sum[:])
	})
	e.packed = sync.OnceValues(func() ([]byte, error) {
		var packed bytes.Buffer
		writer, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		if err != nil {
			return nil, err
		}
		_, err = writer.Write(content)
		err = errors.Join(err, writer.Close())
		return packed.Bytes(), err
	})
	return e, nil
}

// stream gives the binary in the form that bootstrap.sh has asked for.
func (e *executable) stream(form string) (_ io.Reader, err error) {
	content := e.content
	if form == "gzip" {
		content, err = e.packed()
	}
	return io.MultiReader(strings.NewReader(fmt.Sprintln(len(content))), bytes.NewReader(content)), err
}

// executables are in the order of preference.
type executables []*executable

// forPlatform takes what uname -sm prints.
func (all executables) forPlatform(platform string) (*executable, error) {
	system, machine, _ := strings.Cut(platform, " ")
	if system != "Linux" {
		return nil, fmt.Errorf("tend runs on Linux, and the host is %.40q", platform)
	}
	wanted := architectureOfMachine(machine)
	for _, e := range all {
		if e.architecture == wanted {
			return e, nil
		}
	}
	return nil, fmt.Errorf("the host is %.40[1]s, and this tend is for %[2]s; give one for %.40[1]s with --ssh-binary FILE", wanted, all[len(all)-1].architecture)
}

func architectureOfMachine(machine string) string {
	switch {
	case machine == "x86_64":
		return "amd64"
	case machine == "aarch64":
		return "arm64"
	case strings.HasPrefix(machine, "armv"):
		return "arm"
	case len(machine) == 4 && strings.HasSuffix(machine, "86"):
		return "386"
	}
	return machine
}

func architectureOfELF(content []byte) string {
	const orderOffset, machineOffset, bigEndian = 5, 18, 2
	if len(content) < machineOffset+2 || !bytes.HasPrefix(content, []byte("\x7fELF")) {
		return ""
	}
	machine := content[machineOffset:]
	if content[orderOffset] == bigEndian {
		return map[uint16]string{21: "ppc64", 22: "s390x"}[binary.BigEndian.Uint16(machine)]
	}
	return map[uint16]string{3: "386", 21: "ppc64le", 40: "arm", 62: "amd64", 183: "arm64", 243: "riscv64"}[binary.LittleEndian.Uint16(machine)]
}
