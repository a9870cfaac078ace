package demo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// maxLogBytes is the size at which the log is rotated, as by the kubelet.
const maxLogBytes = 10 << 20

// LogFile writes the simulated log as a container runtime would: in CRI format,
// and rotated so that only the file and one predecessor are kept.
type LogFile struct {
	path     string
	maxBytes int64
	// written is the time up to which an earlier run wrote the same file.
	written time.Time
}

// OpenLog prepares to write to path. A folder, or a path that ends in a
// separator, gets a file whose name tells a shipper the pod and namespace.
func OpenLog(path string) (*LogFile, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() || strings.HasSuffix(path, string(filepath.Separator)) {
		path = filepath.Join(path, kubeletName(Source()))
	}
	// Folder and file are open to all, since the shipper may run as another user.
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	log := &LogFile{path: path, maxBytes: maxLogBytes}
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		log.written = info.ModTime()
	}
	return log, nil
}

// Path is the file that is written.
func (l *LogFile) Path() string { return l.path }

// Write appends the records, less any that an earlier run's log already covers.
func (l *LogFile) Write(records []model.Record) error {
	var lines []byte
	for _, record := range records {
		if record.Time.After(l.written) {
			lines = fmt.Appendf(lines, "%s stderr F %s\n", record.Time.UTC().Format("2006-01-02T15:04:05.000000000Z"), record.Line)
		}
	}
	if info, err := os.Stat(l.path); err == nil && info.Size()+int64(len(lines)) > l.maxBytes {
		if err := os.Rename(l.path, l.path+".1"); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Close())
}

// kubeletName is the name of a container's log under /var/log/containers.
func kubeletName(s model.Source) string {
	return fmt.Sprintf("%s_%s_%s-%s.log", s.Pod, s.Namespace, s.Container, s.ContainerID)
}
