package sim

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	anyReplica     = -2 // the replica id that lifts the leader-only rule
	earliest       = -2 // the timestamp that asks for the start of the log
	bytesPerOffset = 1 << 10
	volumeBytes    = 1 << 40
)

// logRequest names a partition as ListOffsets and OffsetForLeaderEpoch do.
type logRequest struct {
	key              kmsg.Key
	topic            string
	partition, epoch int32
	replicaID        int32
}

func (s *Server) findLog(id int32, req logRequest) (Log, int16) {
	if code := s.topicError(req.key, req.topic); code != 0 {
		return Log{}, code
	}
	switch log, held := s.cluster.Log(id, req.topic, req.partition); {
	case s.cluster.findPartition(req.topic, req.partition) == nil:
		return log, errUnknownTopicOrPartition
	case log.Failed:
		return log, errStorage
	case held && req.epoch >= 0 && req.epoch < log.Epoch:
		return log, errFencedLeaderEpoch
	case held && req.epoch > log.Epoch:
		return log, errUnknownLeaderEpoch
	case !held, !log.Leads && (req.key != kmsg.ListOffsets || req.replicaID != anyReplica):
		return log, errNotLeaderOrFollower
	default:
		return log, 0
	}
}

func (s *Server) listOffsets(id int32, req *kmsg.ListOffsetsRequest, resp *kmsg.ListOffsetsResponse) {
	for _, t := range req.Topics {
		out := kmsg.ListOffsetsResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			log, code := s.findLog(id, logRequest{kmsg.ListOffsets, t.Topic, p.Partition, p.CurrentLeaderEpoch, req.ReplicaID})
			entry := kmsg.ListOffsetsResponseTopicPartition{Partition: p.Partition, ErrorCode: code, Timestamp: -1, LeaderEpoch: log.Epoch}
			switch {
			case code != 0:
				entry.Offset, entry.LeaderEpoch = -1, -1
			case p.Timestamp == earliest:
			case req.ReplicaID == anyReplica:
				entry.Offset = log.End
			default:
				entry.Offset = log.Committed
			}
			entry.OldStyleOffsets = []int64{entry.Offset}
			out.Partitions = append(out.Partitions, entry)
		}
		resp.Topics = append(resp.Topics, out)
	}
}

func (s *Server) offsetForLeaderEpoch(id int32, req *kmsg.OffsetForLeaderEpochRequest, resp *kmsg.OffsetForLeaderEpochResponse) {
	for _, t := range req.Topics {
		out := kmsg.OffsetForLeaderEpochResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			_, code := s.findLog(id, logRequest{kmsg.OffsetForLeaderEpoch, t.Topic, p.Partition, p.CurrentLeaderEpoch, req.ReplicaID})
			entry := kmsg.OffsetForLeaderEpochResponseTopicPartition{Partition: p.Partition, ErrorCode: code, LeaderEpoch: -1, EndOffset: -1}
			if code == 0 {
				entry.LeaderEpoch, entry.EndOffset = s.cluster.EpochEnd(t.Topic, p.Partition, p.LeaderEpoch)
			}
			out.Partitions = append(out.Partitions, entry)
		}
		resp.Topics = append(resp.Topics, out)
	}
}

// describeLogDirs gives every replica an OffsetLag of 0, however far behind it is, as real brokers do.
func (s *Server) describeLogDirs(id int32, req *kmsg.DescribeLogDirsRequest, resp *kmsg.DescribeLogDirsResponse) {
	if s.denied[kmsg.DescribeLogDirs] {
		resp.ErrorCode = errClusterAuthorizationFailed // which versions before 3 cannot carry
		return
	}
	b := s.cluster.broker(id)
	for dir := range 2 {
		resp.Dirs = append(resp.Dirs, kmsg.DescribeLogDirsResponseDir{
			Dir: fmt.Sprintf("/var/lib/kafka/data-%d", dir), TotalBytes: volumeBytes, UsableBytes: int64(volumeBytes * (1 - b.diskUsed)),
		})
	}
	if failed := &resp.Dirs[1]; b.dirFailed {
		failed.ErrorCode, failed.TotalBytes, failed.UsableBytes = errStorage, -1, -1
	}
	for _, log := range slices.DeleteFunc(s.wantedLogs(id, req), func(log Log) bool { return log.Failed }) {
		dir := &resp.Dirs[log.Dir]
		if n := len(dir.Topics); n == 0 || dir.Topics[n-1].Topic != log.Topic {
			dir.Topics = append(dir.Topics, kmsg.DescribeLogDirsResponseDirTopic{Topic: log.Topic})
		}
		t := &dir.Topics[len(dir.Topics)-1]
		t.Partitions = append(t.Partitions, kmsg.DescribeLogDirsResponseDirTopicPartition{Partition: log.Partition, Size: log.End * bytesPerOffset})
	}
}

func (s *Server) wantedLogs(id int32, req *kmsg.DescribeLogDirsRequest) []Log {
	if req.Topics == nil {
		return s.cluster.Logs(id)
	}
	var logs []Log
	for _, t := range req.Topics {
		for _, index := range t.Partitions {
			if log, held := s.cluster.Log(id, t.Topic, index); held {
				logs = append(logs, log)
			}
		}
	}
	return logs
}
