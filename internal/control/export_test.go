package control

// HoldSaves stands for a disk that hangs until release is closed.
func (s *Store) HoldSaves(release <-chan struct{}) {
	s.save = func(path string, list entries) error {
		<-release
		return save(path, list)
	}
}
