//! A level file as bytes. Every read and write is of whole sectors, to and from memory that is aligned to them.

use std::io::{self, ErrorKind, IoSliceMut, Read};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use fifteen_machine::{Blob, Error};
use fifteen_shared::{Content, FileName, Job, Plan};
use rayon::prelude::*;

use super::former::{FormerFile, plain_bytes};
use crate::compression::Frame;
use crate::plan::shape::{ROW_BYTES, SECTOR_BYTES};
use crate::plan::{Layout, Shape, SweepPlan, former};
use crate::pool::PagePool;
use crate::segment::{self, LevelFile, Segment, Summary, damaged};

const MAGIC: [u8; 8] = *b"15LEVEL\n";

/// Versions 1 and 2 have the former layout of blocks. A file of version 2 has a compressed segment.
const VERSION: u32 = 3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Heading {
    magic: [u8; 8],
    version: u32,
    segments: u32,
    fingerprint: u64,
    round: u32,
    file: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(4096))]
pub struct Sector([u8; SECTOR_BYTES]);

/// The header is boxed so that `Bytes` need not know its alignment.
struct Head(Box<Sector>);

impl AsRef<[u8]> for Head {
    fn as_ref(&self) -> &[u8] {
        &self.0.0
    }
}

/// One segment of a file, as the part of a blob. Its pages stay out of the pool until the back end lets it go.
struct Body(Arc<LevelFile>, usize);

impl AsRef<[u8]> for Body {
    fn as_ref(&self) -> &[u8] {
        self.0.segments[self.1].body()
    }
}

/// A function that checks every byte of one of this plan's files, for code that knows nothing of their content.
pub fn checker(plan: &SweepPlan) -> impl Fn(&FileName, &[u8]) -> Result<(), Error> + use<> {
    let codec = Codec::new(plan);
    move |name, mut bytes| {
        let size = bytes.len() as u64;
        codec.check(name, &mut bytes, size).map_err(|_| damaged(name, "it is cut short"))?
    }
}

/// What a header says, once it has been checked against its file's name and size.
struct Tables<'a> {
    summaries: Vec<Summary>,
    frames: Vec<Frame>,
    /// The layout, if the file has the former one.
    former: Option<&'a Layout>,
}

#[derive(Clone)]
pub struct Codec {
    pub shape: Shape,
    fingerprint: u64,
    job: Job,
    /// Only a whole puzzle can have files of the former layout.
    layout: Option<Arc<Layout>>,
}

impl Codec {
    pub fn new(plan: &SweepPlan) -> Self {
        let (job, layout) = (plan.job().clone(), plan.division().whole().cloned());
        Self { shape: plan.shape(), fingerprint: plan.fingerprint(), job, layout }
    }

    fn header(&self, name: &FileName, Tables { summaries, frames, former }: &Tables) -> Sector {
        let is_compressed = frames.iter().any(|frame| frame.padded_bytes().is_some());
        let heading = Heading {
            magic: MAGIC,
            version: if former.is_some() { 1 + u32::from(is_compressed) } else { VERSION },
            segments: summaries.len() as u32,
            fingerprint: self.fingerprint,
            round: name.round,
            file: name.file,
        };
        let bytes =
            [bytemuck::bytes_of(&heading), bytemuck::cast_slice(summaries), bytemuck::cast_slice(frames)].concat();
        let mut header = Sector::zeroed();
        header.0[..bytes.len()].copy_from_slice(&bytes);
        header
    }

    /// A file is its header and then the body of each segment. Nothing is copied.
    pub fn encode(&self, name: FileName, file: &Arc<LevelFile>) -> Blob {
        let frames = file.segments.iter().map(|segment| segment.frame).collect();
        let header = self.header(&name, &Tables { summaries: file.summaries(), frames, former: None });
        let bodies = (0..file.segments.len()).map(|segment| Bytes::from_owner(Body(file.clone(), segment)));
        let parts = std::iter::once(Bytes::from_owner(Head(header.into()))).chain(bodies.filter(|it| !it.is_empty()));
        Blob { name, parts: parts.collect() }
    }

    /// Reads a file of `size` bytes, and checks every one. The outer error is the input's, for its back end to judge.
    pub fn decode(
        &self,
        name: &FileName,
        input: &mut dyn Read,
        size: u64,
        pool: &PagePool,
    ) -> io::Result<Result<LevelFile, Error>> {
        let file = match self.read_header(name, input, size)? {
            Ok(tables @ Tables { former: Some(layout), .. }) => {
                let file = former_file(layout, name, &tables, input).convert(&self.job, layout, pool)?;
                let digests =
                    |file: &LevelFile| (segment::digest(&tables.summaries), segment::digest(&file.summaries()));
                file.map(|file| LevelFile { renamed: Some(digests(&file)), ..file })
            }
            Ok(tables) => self.read_segments(name, &tables, input, pool)?,
            Err(refusal) => Err(refusal),
        };
        Ok(file.map(|file| LevelFile { bytes_as_read: size, ..file }))
    }

    /// The same, but nothing is kept or converted.
    fn check(&self, name: &FileName, input: &mut dyn Read, size: u64) -> io::Result<Result<(), Error>> {
        match self.read_header(name, input, size)? {
            Ok(tables @ Tables { former: Some(layout), .. }) => {
                former_file(layout, name, &tables, input).read(|_, _, _| ())
            }
            Ok(tables) => {
                Ok(self.read_segments(name, &tables, input, &PagePool::new(&self.shape, u64::MAX))?.map(drop))
            }
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    fn read_header(&self, name: &FileName, input: &mut dyn Read, size: u64) -> io::Result<Result<Tables<'_>, Error>> {
        if size == 0 || !size.is_multiple_of(SECTOR_BYTES as u64) {
            return Ok(Err(damaged(name, "its length is wrong")));
        }
        let mut header = Sector::zeroed();
        input.read_exact(&mut header.0)?;
        let (heading, rest) = header.0.split_at(size_of::<Heading>());
        let is_former = bytemuck::from_bytes::<Heading>(heading).version < VERSION;
        let former = self.layout.as_deref().filter(|_| is_former);
        let segments = former.map_or(self.shape.segments(), |layout| former::Shape::new(layout).segments());
        let (summaries, rest) = rest.split_at(segments * size_of::<Summary>());
        let (summaries, frames) =
            (bytemuck::cast_slice(summaries), bytemuck::cast_slice(&rest[..segments * size_of::<Frame>()]));
        let tables = Tables { summaries: summaries.to_vec(), frames: frames.to_vec(), former };

        let plain =
            |summary: &Summary| if former.is_some() { plain_bytes(summary) } else { summary.padded_rows() * ROW_BYTES };
        let parts = || frames.iter().zip(summaries.iter().map(plain));
        let is_named = matches!(name.content, Content::Written { digest, .. } if digest == segment::digest(summaries));
        if !is_named || header != self.header(name, &tables) || !parts().all(|(frame, plain)| frame.suits(plain)) {
            return Ok(Err(damaged(name, "its header is wrong")));
        }
        let bytes = SECTOR_BYTES + parts().map(|(frame, plain)| frame.padded_bytes().unwrap_or(plain)).sum::<usize>();
        Ok(if size == bytes as u64 { Ok(tables) } else { Err(damaged(name, "its length is wrong")) })
    }

    fn read_segments(
        &self,
        name: &FileName,
        tables: &Tables,
        input: &mut dyn Read,
        pool: &PagePool,
    ) -> io::Result<Result<LevelFile, Error>> {
        let allocate = |(&summary, &frame): (&Summary, &Frame)| {
            let segment = Segment { summary, frame, buffer: None };
            Ok(Segment { buffer: (summary.rows > 0).then(|| pool.buffer(segment.body_rows())).transpose()?, ..segment })
        };
        let mut file = match tables.summaries.iter().zip(&tables.frames).map(allocate).collect() {
            Ok(segments) => LevelFile::new(segments),
            Err(refusal) => return Ok(Err(refusal)),
        };
        let bodies = file.segments.iter_mut().filter_map(|segment| {
            let rows = segment.body_rows();
            Some(&mut segment.buffer.as_mut()?[..rows])
        });
        let mut parts: Vec<IoSliceMut> = bodies.map(|rows| IoSliceMut::new(bytemuck::cast_slice_mut(rows))).collect();
        read_all(input, &mut parts)?;
        Ok(self.decompress_and_check(name, file, pool))
    }

    fn decompress_and_check(&self, name: &FileName, mut file: LevelFile, pool: &PagePool) -> Result<LevelFile, Error> {
        if file.is_compressed() {
            let plain = |it: Segment| it.decompressed(pool)?.ok_or_else(|| damaged(name, "a checksum is wrong"));
            file = LevelFile::new(file.segments.into_par_iter().map(plain).collect::<Result<_, _>>()?);
        }
        file.check(&self.shape, name).map(|()| file)
    }
}

fn former_file<'a>(layout: &Layout, name: &'a FileName, tables: &'a Tables, input: &'a mut dyn Read) -> FormerFile<'a> {
    let Tables { summaries, frames, .. } = tables;
    FormerFile { name, shape: former::Shape::new(layout), summaries, frames, input }
}

fn read_all(handle: &mut dyn Read, mut parts: &mut [IoSliceMut]) -> io::Result<()> {
    while !parts.is_empty() {
        match handle.read_vectored(parts) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(read) => IoSliceMut::advance_slices(&mut parts, read),
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(())
}
