package bus

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

func TestASlowHealthCheckIsNoStorageFault(t *testing.T) {
	slow := server.HealthzError{Type: server.HealthzErrorConn, Error: "failed to be ready for connections after 1ms"}
	full := server.HealthzError{Type: server.HealthzErrorStream, Error: "write error: no space left on device"}
	if err := storageError(&server.HealthStatus{Errors: []server.HealthzError{slow}}); err != nil {
		t.Errorf("a slow check gave %v", err)
	}
	if err := storageError(&server.HealthStatus{Errors: []server.HealthzError{slow, full}}); err == nil || err.Error() != full.Error {
		t.Errorf("a full disk gave %v", err)
	}
}
