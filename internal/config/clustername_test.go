package config

import (
	"encoding/json"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

func awkwardNames() []ClusterName {
	long := strings.Repeat("é/", 66)
	return []ClusterName{
		"kafka/my-cluster", "kafka%2Fmy-cluster", "kafka_my-cluster", "prod eu", ".", "..", "../up", "/", "%2E", "-rf", `a\b`, "a?b#c", "null", "{x}", "€",
		ClusterName(long + "a"), ClusterName(long + "b"),
	}
}

func TestAFileTakesEveryNameThatTheEnvironmentDoes(t *testing.T) {
	for _, typed := range append(awkwardNames(), " padded ", `"quoted"`, `'"twice"'`) {
		alone, err := Load(map[string]string{nameVariable: string(typed)})
		if err != nil {
			t.Fatal(err)
		}
		quoted, _ := json.Marshal(typed)
		for _, content := range []string{"clusters: [{brokers: b, name: " + string(quoted) + "}]", "clusters: {" + string(quoted) + ": {brokers: b}}"} {
			if got := parse(t, content, nil).Clusters[0].ClusterName; got != alone.ClusterName {
				t.Errorf("%s gives %q, and the environment %q", content, got, alone.ClusterName)
			}
		}
	}
}

func TestEveryNameHasAFileAndARouteOfItsOwn(t *testing.T) {
	owners := map[string]ClusterName{}
	for _, name := range awkwardNames() {
		file, segment := name.FileName(), name.Segment()
		if filepath.Dir(filepath.Join("dir", file)) != "dir" || len(file) > 200 || !utf8.ValidString(file) || strings.ContainsAny(file[:1], ".-") {
			t.Errorf("%q has the file %q", name, file)
		}
		if other, taken := owners[strings.ToLower(file)]; taken {
			t.Errorf("%q and %q share %q", name, other, file)
		}
		owners[strings.ToLower(file)] = name
		if path.Dir(path.Join("/clusters", segment)) != "/clusters" || NameOfSegment(segment) != name {
			t.Errorf("%q has the segment %q", name, segment)
		}
	}
	longest := strings.Repeat("a", 200)
	for name, want := range map[ClusterName]string{"orders.eu-1_a": "orders.eu-1_a", "zürich": "zürich", ClusterName(longest): longest, "kafka/my": "kafka%2Fmy", "€": "%E2%82%AC"} {
		if got := name.FileName(); got != want {
			t.Errorf("%q has the file %q, want %q", name, got, want)
		}
	}
}
