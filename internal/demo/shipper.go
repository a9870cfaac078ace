package demo

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	chunkLines = 2000
	ackTimeout = time.Minute
)

// Shipper sends one container's lines to a Forward port as Fluent Bit does,
// with pod metadata and acknowledgements. It is not safe for concurrent use.
type Shipper struct {
	conn    net.Conn
	replies *msgp.Reader
	source  model.Source
	chunks  int
	message []byte
}

// Dial connects to the Forward port at addr.
func Dial(ctx context.Context, addr string, source model.Source) (*Shipper, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return &Shipper{conn: conn, replies: msgp.NewReader(conn), source: source}, nil
}

// Send returns once every record has been acknowledged.
func (s *Shipper) Send(records []model.Record) error {
	for chunk := range slices.Chunk(records, chunkLines) {
		s.chunks++
		s.encode(strconv.Itoa(s.chunks), chunk)
		if err := s.conn.SetDeadline(time.Now().Add(ackTimeout)); err != nil {
			return err
		}
		if _, err := s.conn.Write(s.message); err != nil {
			return err
		}
		reply := map[string]any{}
		if err := s.replies.ReadMapStrIntf(reply); err != nil {
			return fmt.Errorf("waiting for an acknowledgement: %w", err)
		}
		if reply["ack"] != strconv.Itoa(s.chunks) {
			return fmt.Errorf("chunk %d was answered with %v", s.chunks, reply)
		}
	}
	return nil
}

// Close ends the connection.
func (s *Shipper) Close() error { return s.conn.Close() }

// encode writes [tag, [[time, record]…], {chunk: id}] to s.message.
func (s *Shipper) encode(id string, records []model.Record) {
	metadata := map[string]string{
		"namespace_name": s.source.Namespace,
		"pod_name":       s.source.Pod,
		"container_name": s.source.Container,
		"docker_id":      s.source.ContainerID,
	}
	options := map[string]string{"chunk": id}
	if s.source.Image != "" {
		metadata["container_image"] = s.source.Image
	}
	if s.source.Cluster != "" {
		options["cluster"] = s.source.Cluster
	}
	pod := msgp.AppendMapStrStr(nil, metadata)
	b := msgp.AppendArrayHeader(s.message[:0], 3)
	b = msgp.AppendString(b, "kube.var.log.containers."+kubeletName(s.source))
	b = msgp.AppendArrayHeader(b, uint32(len(records)))
	for _, record := range records {
		b = appendEventTime(msgp.AppendArrayHeader(b, 2), record.Time)
		b = msgp.AppendMapHeader(b, 2)
		b = msgp.AppendString(msgp.AppendString(b, "log"), record.Line)
		b = append(msgp.AppendString(b, "kubernetes"), pod...)
	}
	s.message = msgp.AppendMapStrStr(b, options)
}

// appendEventTime writes Forward's time: extension 0, with seconds and nanoseconds.
func appendEventTime(b []byte, t time.Time) []byte {
	const fixedExtension8 = 0xd7
	b = binary.BigEndian.AppendUint32(append(b, fixedExtension8, 0), uint32(t.Unix()))
	return binary.BigEndian.AppendUint32(b, uint32(t.Nanosecond()))
}
