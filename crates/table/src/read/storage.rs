//! The memory of the matrix: zeroed on demand, in huge pages, and grown without a copy.

use std::io;

use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;

#[derive(Debug, Default)]
pub(super) struct Storage(Option<MmapMut>);

impl Storage {
    pub fn values(&self) -> &[f64] {
        self.0.as_deref().map_or(&[], bytemuck::cast_slice)
    }

    pub fn values_mut(&mut self) -> &mut [f64] {
        self.0.as_deref_mut().map_or(&mut [], bytemuck::cast_slice_mut)
    }

    /// Makes room for `len` values in all. Pages that are never written cost nothing.
    pub fn reserve(&mut self, len: usize) -> io::Result<()> {
        if len <= self.values().len() {
            return Ok(());
        }
        let bytes = len.saturating_mul(size_of::<f64>());
        // Linux aligns a map to huge pages if its length is a multiple of one.
        let unit = if bytes < HUGE_PAGE / 4 { size_of::<f64>() } else { HUGE_PAGE };
        let bytes = bytes.checked_next_multiple_of(unit).ok_or(io::ErrorKind::OutOfMemory)?;
        match &mut self.0 {
            Some(map) => grow(map, bytes)?,
            None => self.0 = Some(MmapMut::map_anon(bytes)?),
        }
        #[cfg(target_os = "linux")]
        if let Some(map) = &self.0 {
            // Only advice: a kernel without huge pages refuses it.
            let _ = map.advise(memmap2::Advice::HugePage);
        }
        Ok(())
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn grow(map: &mut MmapMut, bytes: usize) -> io::Result<()> {
    // SAFETY: the map is anonymous and private, so no file's end can lie within it, and `&mut`
    // shows that nothing borrows the old address.
    unsafe { map.remap(bytes, memmap2::RemapOptions::new().may_move(true)) }
}

#[cfg(not(target_os = "linux"))]
fn grow(map: &mut MmapMut, bytes: usize) -> io::Result<()> {
    let mut larger = MmapMut::map_anon(bytes)?;
    larger[..map.len()].copy_from_slice(map);
    *map = larger;
    Ok(())
}
