package forward

import (
	"crypto/sha512"
	"encoding/hex"
	"io"
	"strings"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/loopwatch/loopwatch/ingest/internal/intake"
	"github.com/loopwatch/loopwatch/ingest/internal/pack"
	"github.com/loopwatch/loopwatch/internal/access"
)

const (
	serverName       = "loopwatch"
	handshakeTimeout = 10 * time.Second
	// maxPing is all the memory that a sender gets before it has proved itself.
	maxPing   = 4 << 10
	nonceSize = 16
)

// ping is the sender's half of the handshake.
type ping struct {
	hostname, salt, keyDigest, username, passwordDigest string
}

// handshake sends HELO, checks the sender's PING, and answers PONG.
func (c *connection) handshake() error {
	random := make([]byte, 2*nonceSize)
	if _, err := io.ReadFull(c.random, random); err != nil {
		return err
	}
	nonce, userSalt := random[:nonceSize], random[nonceSize:]
	if len(c.passwords) == 0 {
		userSalt = nil
	}
	helo := msgp.AppendMapHeader(msgp.AppendString(msgp.AppendArrayHeader(nil, 2), "HELO"), 3)
	helo = msgp.AppendBytes(msgp.AppendString(helo, "nonce"), nonce)
	helo = msgp.AppendBytes(msgp.AppendString(helo, "auth"), userSalt)
	helo = msgp.AppendBool(msgp.AppendString(helo, "keepalive"), true)
	if err := c.write(helo); err != nil {
		return err
	}
	if err := c.await(handshakeTimeout); err != nil {
		return err
	}
	p, ok := c.readPing()
	if !ok {
		return intake.Refusal(intake.Unauthorized, "the sender did not answer the handshake; give it the key in forward.shared_key")
	}

	var problem string
	key := c.sharedKey.Reveal()
	password, known := c.passwords[p.username]
	passwordMatches := access.Equal(p.passwordDigest, digest(string(userSalt), p.username, password.Reveal()))
	switch {
	case !access.Equal(p.keyDigest, digest(p.salt, p.hostname, string(nonce), key)):
		problem = "the shared key does not match"
	case userSalt != nil && (!known || !passwordMatches):
		problem = "the username or password does not match"
	default:
		return c.write(pong(true, "", serverName, digest(p.salt, serverName, string(nonce), key)))
	}
	_ = c.write(pong(false, problem, "", "")) // the refusal stands whether or not it is heard
	return intake.Refusal(intake.Unauthorized, "%s", problem)
}

func (c *connection) readPing() (p ping, ok bool) {
	b := append(make([]byte, 0, maxPing), c.unread...)
	var framer pack.Framer
	for deadline := time.Now().Add(handshakeTimeout); ; {
		size, err := framer.Scan(b)
		if err != nil || framer.AtLeast() > maxPing || size == 0 && len(b) == maxPing {
			return p, false
		}
		if size > 0 {
			b, c.unread = b[:size], b[size:]
			break
		}
		n, _ := c.read(c.conn, b[len(b):maxPing], deadline)
		if b = b[:len(b)+n]; n == 0 {
			return p, false
		}
	}
	count, b, err := msgp.ReadArrayHeaderBytes(b)
	if err != nil || count != 6 {
		return p, false
	}
	var kind string
	// What is not text stays empty: Fluentd may send nil for a user that it does not have.
	for _, field := range []*string{&kind, &p.hostname, &p.salt, &p.keyDigest, &p.username, &p.passwordDigest} {
		*field, b, _ = pack.Text(b)
	}
	return p, kind == "PING"
}

func pong(accepted bool, reason, name, proof string) []byte {
	b := msgp.AppendBool(msgp.AppendString(msgp.AppendArrayHeader(nil, 5), "PONG"), accepted)
	return msgp.AppendString(msgp.AppendString(msgp.AppendString(b, reason), name), proof)
}

func digest(parts ...string) string {
	sum := sha512.Sum512([]byte(strings.Join(parts, "")))
	return hex.EncodeToString(sum[:])
}
