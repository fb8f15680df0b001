//! Finds CUPTI, and the functions of it that we call.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, ptr};

use crate::linking::elf;
use crate::linking::loader::{self, Provider};

/// Names the file to use, or turns the recording of GPUs off with `none`.
const VARIABLE: &str = "WEFTLINE_CUPTI";
const NAMES: [&str; 2] = ["libcupti.so.13", "libcupti.so.12"];
pub const SUBSCRIBE: &CStr = c"cuptiSubscribe";

pub type Callback = unsafe extern "C" fn(*mut c_void, u32, u32, *const c_void);
pub type Request = unsafe extern "C" fn(*mut *mut u8, *mut usize, *mut usize);
pub type Complete = unsafe extern "C" fn(usize, u32, *mut u8, usize, usize);

macro_rules! functions {
    ($($field:ident $name:literal ($($argument:ty),*);)*) => {
        /// Each function returns 0 on success.
        pub struct Cupti {
            /// Its file, for messages.
            pub name: String,
            $(pub $field: unsafe extern "C" fn($($argument),*) -> c_int,)*
        }

        impl Cupti {
            fn of(library: Provider, name: String) -> Option<Self> {
                // SAFETY: each type is that of the function in `cupti.h`.
                unsafe { Some(Self { name, $($field: loader::cast(library.function($name)?),)* }) }
            }
        }
    };
}

functions! {
    version c"cuptiGetVersion" (*mut u32);
    subscribe c"cuptiSubscribe" (*mut usize, Callback, *mut c_void);
    unsubscribe c"cuptiUnsubscribe" (usize);
    enable_callback c"cuptiEnableCallback" (u32, usize, u32, u32);
    callback_name c"cuptiGetCallbackName" (u32, u32, *mut *const c_char);
    register_buffers c"cuptiActivityRegisterCallbacks" (Request, Complete);
    enable c"cuptiActivityEnable" (u32);
    disable c"cuptiActivityDisable" (u32);
    next_record c"cuptiActivityGetNextRecord" (*mut u8, usize, *mut *const u8);
    dropped c"cuptiActivityGetNumDroppedRecords" (usize, u32, *mut usize);
    flush c"cuptiActivityFlushAll" (u32);
    flush_period c"cuptiActivityFlushPeriod" (u32);
}

impl Cupti {
    /// The error completes the sentence "GPU work was not recorded, since".
    pub fn find() -> Result<Self, String> {
        let paths = match env::var_os(VARIABLE) {
            Some(value) if value == "none" => return Err(format!("{VARIABLE} is `none`")),
            Some(path) if !path.is_empty() => vec![path.into()],
            _ => candidates(),
        };
        let open = |path: PathBuf| {
            let name = path.display().to_string();
            Self::of(
                Provider::load(&CString::new(path.into_os_string().into_vec()).ok()?, SUBSCRIBE)?,
                name,
            )
        };
        let mut first_error = None;
        let usable =
            |cupti: &Self| cupti.check().map_err(|it| _ = first_error.get_or_insert(it)).is_ok();
        paths.into_iter().filter_map(open).find(usable).ok_or_else(|| {
            first_error.unwrap_or(format!(
                "CUPTI was not found. Install it, as with `pip install nvidia-cuda-cupti`, or give \
                 its path in {VARIABLE}"
            ))
        })
    }

    fn check(&self) -> Result<(), String> {
        let mut version = 0;
        // SAFETY: `version` is writable.
        let error = unsafe { (self.version)(&mut version) };
        // CUDA 12 counted its versions, and 13 spells them out. The records of others may differ.
        match version {
            _ if error != 0 => Err(self.misfit(error)),
            18..=28 | 130_000..140_000 => Ok(()),
            _ => Err(format!("{} has version {version}, which is not of CUDA 12 or 13", self.name)),
        }
    }

    /// The reason to give for an error in starting it.
    pub fn misfit(&self, error: c_int) -> String {
        format!("{} does not work with this machine's driver (error {error})", self.name)
    }

    /// That of a function of CUDA's.
    pub fn name_of(&self, domain: u32, id: u32) -> Option<&'static str> {
        let mut name = ptr::null();
        // SAFETY: `name` is writable, and on success it is a C string of CUPTI's, which stays loaded.
        unsafe {
            ((self.callback_name)(domain, id, &mut name) == 0 && !name.is_null()).then_some(())?;
            CStr::from_ptr(name).to_str().ok()
        }
    }
}

/// A library that is loaded stands for all of its name. So the program's own comes first, even if the
/// program has yet to load it.
fn candidates() -> Vec<PathBuf> {
    let (mut loaded, mut folders) = (Vec::new(), Vec::new());
    elf::each_image(|image| {
        let path = Path::new(OsStr::from_bytes(image.path().to_bytes()));
        if image.export(SUBSCRIBE).is_some() && !image.path().is_empty() {
            loaded.push(path.to_owned());
        }
        let packages =
            path.ancestors().find(|it| it.as_os_str().as_bytes().ends_with(b"-packages"));
        for wheel in ["nvidia/cu13/lib", "nvidia/cuda_cupti/lib"] {
            folders.extend(packages.map(|it| it.join(wheel)).filter(|it| !folders.contains(it)));
        }
        if path.file_name().is_some_and(|it| it.as_bytes().starts_with(b"libcudart")) {
            folders.extend(path.parent().map(Path::to_owned));
        }
    });
    // The loader searches for a name with no folder.
    folders.push(PathBuf::new());
    let homes = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    for home in homes.chain(["/usr/local/cuda".into()]) {
        folders.extend(["lib64", "extras/CUPTI/lib64"].map(|it| home.join(it)));
    }
    loaded.extend(folders.iter().flat_map(|folder| NAMES.map(|name| folder.join(name))));
    loaded
}
