use super::*;

const SOURCE: &str = "#define SEVEN 7\nkernel void k(global uint *out) { out[get_global_id(0)] = SEVEN; }";

fn load(rig: &Rig, binary: &[u8]) -> Result<Arc<Program>> {
    Program::from_binaries(rig.context.clone(), &[(rig.queue.device().clone(), binary)])
}

fn load_and_build(rig: &Rig, binary: &[u8]) -> Result<Arc<Program>> {
    load(rig, binary).and_then(|program| program.build(rig.context.devices(), "").map(|()| program))
}

fn first_result(rig: &Rig, program: &Arc<Program>) -> u32 {
    rig.launch(&Kernel::new(program, "k").unwrap(), &[1], None).unwrap()[0]
}

fn seal(binary: &mut Vec<u8>) {
    binary.truncate(binary.len().saturating_sub(4));
    binary.extend(crc32fast::hash(binary).to_le_bytes());
}

#[test]
fn a_binary_runs_on_another_device_once_it_is_built() {
    let binary = Rig::new().build(SOURCE).unwrap().binaries().remove(0);
    let rig = Rig::of("gpu");
    let program = load(&rig, &binary).unwrap();
    assert_eq!(program.build_info(rig.queue.device()).unwrap().binary_type, Some(BinaryType::Executable));
    assert_refused(Kernel::new(&program, "k"), Code::InvalidProgramExecutable, "not been built");
    program.build(rig.context.devices(), "").unwrap();
    assert_eq!(first_result(&rig, &program), 7);
}

#[test]
fn a_binary_of_the_first_format_still_runs() {
    let rig = Rig::new();
    assert_eq!(first_result(&rig, &load_and_build(&rig, include_bytes!("format-1.bin")).unwrap()), 7);
}

#[test]
fn objects_and_libraries_link_from_their_binaries() {
    let rig = Rig::new();
    let devices = rig.context.devices();
    let link = |options, inputs: &[&Program]| Program::link(rig.context.clone(), devices, options, inputs).unwrap();
    let object = |source| {
        let program = rig.source(source);
        program.compile(devices, "", &[("five.h", b"uint five(void);")]).unwrap();
        load(&rig, &program.binaries()[0]).unwrap()
    };
    let main = object("#include \"five.h\"\nkernel void k(global uint *out) { *out = five(); }");
    let (library, outcome) = link("-create-library", &[&object("uint five(void) { return 5; }")]);
    outcome.unwrap();
    let (executable, outcome) = link("", &[&main, &load(&rig, &library.binaries()[0]).unwrap()]);
    outcome.unwrap();
    assert_eq!(first_result(&rig, &executable), 5);
    let (failed, outcome) = link("", &[&main]);
    assert_refused(outcome, Code::LinkProgramFailure, "five");
    assert!(failed.build_info(&devices[0]).unwrap().log.contains("five"));
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    let rig = Rig::new();
    let binary = rig.build(SOURCE).unwrap().binaries().remove(0);
    for place in 0..binary.len() {
        assert_refused(load(&rig, &binary[..place]), Code::InvalidBinary, "");
        for bit in 0..8 {
            let mut damaged = binary.clone();
            damaged[place] ^= 1 << bit;
            assert_refused(load(&rig, &damaged), Code::InvalidBinary, "");
        }
    }
}

#[test]
fn a_later_format_is_named() {
    let mut binary = include_bytes!("format-1.bin").to_vec();
    binary[8] = 2;
    seal(&mut binary);
    assert_refused(load(&Rig::new(), &binary), Code::InvalidBinary, "has format 2");
}

#[test]
fn mutants_with_a_right_checksum_load_or_are_refused() {
    let rig = Rig::new();
    let binary = rig.build(SOURCE).unwrap().binaries().remove(0);
    let mut random = fastrand::Rng::with_seed(1);
    let mut outcomes = [0; 3];
    for _ in 0..3000 {
        let mut mutant = binary.clone();
        for _ in 0..random.usize(1..4) {
            let place = random.usize(..mutant.len());
            match random.u8(..8) {
                0 => drop(mutant.remove(place)),
                1 => mutant.insert(place, random.u8(..)),
                2 => mutant[place] = 0xff,
                _ => mutant[place] = *random.choice(&binary).unwrap(),
            }
        }
        seal(&mut mutant);
        match load_and_build(&rig, &mutant) {
            Ok(_) => outcomes[0] += 1,
            Err(error) if error.code() == Code::InvalidBinary => outcomes[1] += 1,
            Err(error) if error.code() == Code::BuildProgramFailure && !error.reason().contains("internal error") => {
                outcomes[2] += 1;
            }
            Err(error) => panic!("{error} from {mutant:?}"),
        }
    }
    assert!(!outcomes.contains(&0), "the mutants reach only some outcomes: {outcomes:?}");
}
