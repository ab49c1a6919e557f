"""Classes from their names alone (Cheraghian et al., Zero-Shot Learning on 3D Point Cloud Objects and Beyond)."""
