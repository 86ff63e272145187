//! Opens an input with the reader that its format needs.

use std::path::Path;

use super::delimited::{Delimited, fill_head};
use super::import::{self, Declared};
#[cfg(any(feature = "zip", feature = "parquet"))]
use super::region::Region;
use super::signature::Signature;
use super::source::Source;
use super::typed::{Decoder, Typed};
use super::{Delimiter, Halt, Layout, MAX_LINE_BYTES, ReadOptions};
use crate::ReadFault;

pub(super) enum Input {
    Delimited(Delimited),
    Typed(Typed),
}

type Opened = Result<(Input, Layout), Halt>;

impl Input {
    pub fn open(source: Source, options: &ReadOptions) -> Opened {
        Self::open_within(0, source, options)
    }

    #[cfg_attr(not(feature = "parquet"), allow(unused_variables))]
    pub fn open_folder(path: &Path, options: &ReadOptions) -> Opened {
        #[cfg(feature = "parquet")]
        return Self::typed(super::typed::parts::Parts::open(path)?, options);
        #[cfg(not(feature = "parquet"))]
        Err(ReadFault::switched_off("Parquet").into())
    }

    #[allow(dead_code, reason = "every typed format is a cargo feature")]
    pub fn typed(decoder: impl Decoder + 'static, options: &ReadOptions) -> Opened {
        let (input, layout) = Typed::new(Box::new(decoder), options)?;
        Ok((Self::Typed(input), layout))
    }

    #[cfg_attr(not(feature = "zip"), allow(unused_variables))]
    fn open_within(archives: usize, mut source: Source, options: &ReadOptions) -> Opened {
        let signature = loop {
            fill_head(&mut source, options)?;
            match Signature::of(&source)? {
                None if source.len() <= MAX_LINE_BYTES as u64 => {}
                signature => break signature.unwrap_or(Signature::Delimited),
            }
        };
        match signature {
            Signature::Delimited => {
                let (input, layout) = Delimited::open(source, &Declared::default(), options)?;
                Ok((Self::Delimited(input), layout))
            }
            Signature::JsonLines => {
                Self::imported(import::json_lines::open(source, options)?, options)
            }
            Signature::Arff => Self::imported(import::arff::open(source)?, options),
            Signature::Foreign(format) => Err(ReadFault::Foreign(format).into()),
            #[cfg(feature = "numpy")]
            Signature::Npy => {
                Self::typed(super::typed::npy::Arrays::single(whole(source)?)?, options)
            }
            #[cfg(feature = "parquet")]
            Signature::Parquet => {
                Self::typed(super::typed::parquet::Parquet::open(whole(source)?)?, options)
            }
            #[cfg(feature = "excel")]
            Signature::Compound => {
                Self::imported(import::workbook::open_xls(whole(source)?, options)?, options)
            }
            #[cfg(feature = "zip")]
            Signature::Zip => Self::open_zip(archives, whole(source)?, options),
            #[allow(unreachable_patterns, reason = "these formats are cargo features")]
            other => Err(ReadFault::switched_off(match other {
                Signature::Npy => "NumPy",
                Signature::Parquet => "Parquet",
                Signature::Compound => "Excel",
                _ => "zip",
            })
            .into()),
        }
    }

    #[cfg(feature = "zip")]
    fn open_zip(archives: usize, file: Region, options: &ReadOptions) -> Opened {
        use import::archive::{Archive, Contents};
        let archive = Archive::open(file)?;
        match archive.contents()? {
            Contents::Table(_) if archives > 0 => {
                Err(ReadFault::Foreign("a zip archive inside another").into())
            }
            Contents::Table(entry) => {
                Self::open_within(1, Source::in_order(entry.reader()?, options.encoding)?, options)
            }
            #[cfg(feature = "excel")]
            Contents::Workbook => {
                Self::imported(import::workbook::open_xlsx(archive, options)?, options)
            }
            #[cfg(feature = "numpy")]
            Contents::Arrays => {
                Self::typed(super::typed::npy::Arrays::archived(&archive)?, options)
            }
            #[cfg(not(feature = "excel"))]
            Contents::Workbook => Err(ReadFault::switched_off("Excel").into()),
            #[cfg(not(feature = "numpy"))]
            Contents::Arrays => Err(ReadFault::switched_off("NumPy").into()),
        }
    }

    fn imported((mut text, declared): (Source, Declared), options: &ReadOptions) -> Opened {
        let options = &ReadOptions { delimiter: Some(Delimiter::COMMA), ..options.clone() };
        fill_head(&mut text, options)?;
        let (input, mut layout) = Delimited::open(text, &declared, options)?;
        layout.notices.splice(..0, declared.notices);
        Ok((Self::Delimited(input), layout))
    }
}

#[cfg(any(feature = "zip", feature = "parquet"))]
fn whole(source: Source) -> std::io::Result<Region> {
    Region::whole(source.into_file()?)
}
