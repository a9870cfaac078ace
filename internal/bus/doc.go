// Package bus is loopwatch's use of NATS JetStream, embedded or external: it
// stores log lines, runs the detectors and the correlator, and queues what they report.
//
// Lines are appended to one stream per partition. A partition's owner feeds them
// to its [Detectors], and commits their state together with its position and an
// outbox of the updates that they have made. Only then does it publish the outbox
// and purge the lines. The [Correlator] is run in the same way over the stream of
// those updates, and its outbox holds notifications. Each sink reads the
// notifications at its own pace.
//
// Replicas share partitions and other jobs by listening to each other's
// heartbeats. Two of them can believe for a moment that they own the same job.
// That is safe because every job's progress is a [Position], which only its
// latest claimant can write.
package bus
