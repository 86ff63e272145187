pub fn hex(share: f64) -> String {
    format!("FF{:02X}00", (255.0 * (1.0 - share)) as u8)
}
