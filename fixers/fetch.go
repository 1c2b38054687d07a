package fixers

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hostmend/hostmend/internal/host"
)

// fetchChunk must arrive within the time limit, which is 26 kB/s at the default.
const fetchChunk = 256 << 10

// checksums holds the SHA-256 of each file of a folder, by name.
type checksums map[string]string

// fetch copies a file, unless it has been copied.
func (c checksums) fetch(ctx context.Context, at site, from, to string) (err error) {
	if name := filepath.Base(to); c[name] == "" {
		c[name], err = fetchFile(ctx, at, from, to)
	}
	return err
}

func (c checksums) verify(dir string) error {
	for name, want := range c {
		if sum, err := sumOfFile(filepath.Join(dir, name)); err != nil {
			return err
		} else if sum != want {
			return fmt.Errorf("%s: %w the fix", filepath.Join(dir, name), errChanged)
		}
	}
	return nil
}

// fetchFile copies a file from a server that may stall to a new local file, with
// its time of change. It returns the SHA-256 that both were seen to have.
func fetchFile(ctx context.Context, at site, from, to string) (string, error) {
	in, err := host.Await(ctx, at.host.Timeout, func() (*os.File, error) { return os.Open(from) })
	if err != nil {
		return "", fmt.Errorf("opening %s: %w", from, host.Cause(err))
	}
	defer func() { go in.Close() }() // it would wait for a read that hangs
	stat := func() (os.FileInfo, error) { return host.Await(ctx, at.host.Timeout, in.Stat) }
	before, err := stat()
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", from, host.Cause(err))
	}
	if free, total, err := diskSpace(filepath.Dir(to)); err == nil && !leavesRoom(before.Size(), free, total) {
		return "", fmt.Errorf("a copy of %s would nearly fill the disk, which has %d MiB free", from, free>>20)
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	sum, err := pump(ctx, at, out, in, filepath.Base(to), before.Size())
	if err == nil {
		err = out.Sync()
	}
	if err = errors.Join(err, out.Close()); err != nil {
		return "", fmt.Errorf("copying %s: %w", from, host.Cause(err))
	}

	if after, err := stat(); err != nil {
		return "", fmt.Errorf("reading %s: %w", from, host.Cause(err))
	} else if after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime()) {
		return "", fmt.Errorf("%s: %w the copy began", from, errChanged)
	}
	if onDisk, err := sumOfFile(to); err != nil {
		return "", err
	} else if onDisk != sum {
		return "", fmt.Errorf("the copy of %s has SHA-256 %s, but %s was read from the share", from, onDisk, sum)
	}
	at.say(fmt.Sprintf("%s and its copy both have SHA-256 %s", from, sum))
	return sum, os.Chtimes(to, time.Time{}, before.ModTime())
}

// leavesRoom reports whether a disk keeps 1 GiB or a twentieth of itself free after a copy.
// Even one that is rolled back would fail the host's other writes while the disk is full.
func leavesRoom(size int64, free, total uint64) bool {
	return uint64(size)+min(1<<30, total/20) <= free
}

// pump copies exactly size bytes, says how far it is, and returns their SHA-256.
func pump(ctx context.Context, at site, out io.Writer, in io.Reader, name string, size int64) (string, error) {
	hash, buffer := sha256.New(), make([]byte, fetchChunk)
	for done, told := int64(0), int64(0); done < size; {
		if at.toldToStop() {
			return "", errStopped
		}
		chunk := buffer[:min(fetchChunk, size-done)]
		if _, err := host.Await(ctx, at.host.Timeout, func() (int, error) { return io.ReadFull(in, chunk) }); err != nil {
			return "", fmt.Errorf("it broke off after %d of %d bytes: %w", done, size, err)
		}
		if _, err := io.MultiWriter(out, hash).Write(chunk); err != nil {
			return "", err
		}
		done += int64(len(chunk))
		if tenths := 10 * done / size; tenths > told {
			told = tenths
			at.say(fmt.Sprintf("Copied %d%% of %s (%.1f MiB)", 10*tenths, name, float64(size)/(1<<20)))
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

func sumOfFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
