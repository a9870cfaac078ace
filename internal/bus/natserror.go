package bus

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// JetStream's error codes that the client has no name for.
const (
	codeAccountLimit       jetstream.ErrorCode = 10002
	codeNoPeers            jetstream.ErrorCode = 10005
	codeClusterUnavailable jetstream.ErrorCode = 10008
	codeNotLeader          jetstream.ErrorCode = 10009
	codeMaxStreams         jetstream.ErrorCode = 10027
	codeNoStorage          jetstream.ErrorCode = 10047
	codeSubjectOverlap     jetstream.ErrorCode = 10065
	codeNotClustered       jetstream.ErrorCode = 10074
	codeStoreFailed        jetstream.ErrorCode = 10077
	codeMaxBytesRequired   jetstream.ErrorCode = 10113
	codeStreamOffline      jetstream.ErrorCode = 10118
	codeNoLimitsForTier    jetstream.ErrorCode = 10120
	codeMaxStreamBytes     jetstream.ErrorCode = 10122
	codeDuplicateInProcess jetstream.ErrorCode = 10158
)

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	var api *jetstream.APIError
	return errors.As(err, &api) && slices.Contains(codes, api.ErrorCode)
}

// fatalError is a reason not to start that waiting does not mend.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

var errDisconnected = errors.New("not connected to NATS")

// explain replaces the client's account of a request made while disconnected,
// which speaks of a buffer, by the cause.
func explain(err error) error {
	if errors.Is(err, nats.ErrReconnectBufExceeded) {
		return errDisconnected
	}
	return err
}

// asFull returns ErrFull if that is why a stream refused a message, and otherwise err.
func asFull(err error) error {
	if hasCode(err, codeStoreFailed) && strings.Contains(err.Error(), "maximum bytes") {
		return ErrFull
	}
	return err
}

// adviseOn makes an error of creating a stream fatal, with its remedy, if only a change of settings can mend it.
func (b *Bus) adviseOn(err error) error {
	var remedy string
	switch {
	case hasCode(err, codeNoStorage, codeAccountLimit):
		remedy = fmt.Sprintf("raise the server's max_file_store or the account's max_file, or lower nats.storage_bytes (now %d)", b.cfg.StorageBytes)
	case hasCode(err, codeMaxStreamBytes):
		remedy = fmt.Sprintf("raise the account's disk_max_stream_bytes to a quarter of nats.storage_bytes (now %d), or lower that", b.cfg.StorageBytes)
	case hasCode(err, codeNotClustered):
		remedy = "the server is not part of a cluster, so set nats.replicas to 1"
	case hasCode(err, codeNoLimitsForTier):
		remedy = fmt.Sprintf("the account may not store %d copies of a stream; set nats.replicas to a number that it may", b.streamReplicas())
	case hasCode(err, codeSubjectOverlap):
		remedy = "another stream takes subjects under loopwatch.>; give loopwatch an account of its own"
	default:
		return err
	}
	return fatalError{fmt.Errorf("%w; %s", err, remedy)}
}

// waitAdvice says what an external NATS lacks, for an error that may pass by itself.
func (b *Bus) waitAdvice(err error) string {
	switch {
	case hasCode(err, codeNoPeers):
		return fmt.Sprintf("which needs %d JetStream nodes that are up and have room for the streams; "+
			"start more, raise their max_file_store, or lower nats.replicas or nats.storage_bytes", b.streamReplicas())
	case hasCode(err, jetstream.JSErrCodeJetStreamNotEnabledForAccount):
		return "which must have JetStream on for this user's account"
	case hasCode(err, codeClusterUnavailable):
		return "whose cluster has no JetStream leader; more than half of its nodes must be up, and all of them at its first start"
	}
	return "which must be up and have JetStream on"
}
